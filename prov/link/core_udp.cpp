#include <rdma/fi_errno.h>

#include <algorithm>

#include "link/core_inbox.h"
#include "link/core_network.h"
#include "link/descriptor.h"
#include "link/ip_route.h"

namespace rdl {
namespace {

// What Linux charges a socket's buffer for a datagram of more than a few hundred bytes.
constexpr std::size_t kernel_charge = 2304;

// The core's socket is out of reach, so it has the size that every new socket has.
std::size_t default_receive_buffer(sa_family_t family) {
  const Descriptor probe(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot open a UDP socket");
  int size = 0;
  socklen_t length = sizeof size;
  getsockopt(probe.get(), SOL_SOCKET, SO_RCVBUF, &size, &length);
  return static_cast<std::size_t>(size);
}

class UdpNetwork final : public CoreNetwork {
 public:
  explicit UdpNetwork(const CoreEndpoint& endpoint)
      : local_(*SocketAddress::from_bytes(endpoint.name())),
        largest_(endpoint.info().ep_attr->max_msg_size),
        // The kernel gives back what has been read in steps of a quarter of the buffer.
        capacity_(default_receive_buffer(local_.family()) / 4 * 3 / kernel_charge) {}

  Bytes name_to_insert(const Address& peer) override {
    inserted_ = SocketAddress::from_canonical(peer, local_.family());
    return inserted_.family() == local_.family() ? inserted_.bytes() : Bytes{};
  }

  PathLimits path_limits(const Address& peer) override {
    const PathLimits route = find_route(local_, peer).limits;
    return {.safe = std::min(route.safe, largest_), .largest = std::min(route.largest, largest_)};
  }

  LinkLimits limits() const override {
    return {.largest_datagram = largest_,
            .receive_room = std::max<std::size_t>(capacity_, 1) * largest_,
            .least_charge = largest_};
  }

  Address name_toward(const Address& peer) override {
    return local_.is_wildcard() ? find_route(local_, peer).source : local_.canonical();
  }

 private:
  SocketAddress local_;
  std::size_t largest_;
  std::size_t capacity_;  // In datagrams.
  SocketAddress inserted_;
};

}  // namespace

InfoPointer choose_udp_endpoint(const CoreOptions& options) {
  const std::optional<SocketAddress> local = SocketAddress::from_bytes(options.source);
  if (!local) throw Failure(FI_EINVAL, "the source address is neither IPv4 nor IPv6");

  const InfoPointer hints = with_source(*core_hints(CoreProvider::udp), local->bytes());
  hints->addr_format = local->family() == AF_INET ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  const InfoPointer offers = ask_core(*hints);
  if (!offers) {
    throw Failure(FI_ENODATA, "the udp provider has no endpoint at " + local->to_string());
  }

  InfoPointer info = with_source(*offers, local->bytes());
  // Datagrams wait in the socket, and sends are injected, so longer queues would go unused.
  info->rx_attr->size = info->tx_attr->size = CoreInbox::batch_limit;
  return info;
}

std::unique_ptr<CoreNetwork> udp_network(const CoreEndpoint& endpoint) {
  return std::make_unique<UdpNetwork>(endpoint);
}

}  // namespace rdl
