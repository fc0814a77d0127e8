#include "link/ip_route.h"

#include <unistd.h>

#include <algorithm>

#include "link/socket_options.h"

namespace rdl {
namespace {

constexpr std::size_t common_size = 1200;
constexpr std::size_t largest_ip_packet = 65535;
constexpr std::size_t ipv4_and_udp_headers = 28;
constexpr std::size_t ipv6_and_udp_headers = 48;

void ask_kernel(int probe, const SocketAddress& local, const SocketAddress& peer, IpRoute& route) {
  SocketAddress source = local;
  source.set_port(0);
  if (!local.is_wildcard() && bind(probe, source.get(), source.size()) != 0) return;
  if (connect(probe, peer.get(), peer.size()) != 0) return;

  std::optional<SocketAddress> chosen = name_of_socket(probe);
  if (!chosen) return;
  chosen->set_port(local.port());
  route.source = chosen->canonical();

  const std::optional<unsigned> mtu = local.family() == AF_INET
                                          ? get_option<unsigned>(probe, IPPROTO_IP, IP_MTU)
                                          : get_option<unsigned>(probe, IPPROTO_IPV6, IPV6_MTU);
  if (!mtu) return;
  const std::size_t headers = is_ipv4(route.source) ? ipv4_and_udp_headers : ipv6_and_udp_headers;
  const std::size_t largest =
      std::clamp<std::size_t>(*mtu, smallest_datagram_limit + headers, largest_ip_packet) - headers;
  route.limits = {.safe = peer.is_loopback() ? largest : std::min(largest, common_size),
                  .largest = largest};
}

}  // namespace

IpRoute find_route(const SocketAddress& local, const Address& peer) {
  IpRoute route{.source = local.canonical(), .limits = {common_size, common_size}};
  const int probe = socket(local.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return route;
  ask_kernel(probe, local, SocketAddress::from_canonical(peer, local.family()), route);
  close(probe);
  return route;
}

}  // namespace rdl
