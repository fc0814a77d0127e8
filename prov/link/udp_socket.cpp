#include "link/udp_socket.h"

#include <netinet/ip.h>
#include <netinet/udp.h>

#include <algorithm>
#include <climits>

namespace rdl {

UdpSocket::UdpSocket(const SocketOptions& options)
    : descriptor_(socket(options.local.family(), SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                  "cannot open a UDP socket"),
      local_(options.local) {
  const int buffer = static_cast<int>(std::min<std::size_t>(options.buffer_size, INT_MAX / 2));
  set(SOL_SOCKET, SO_RCVBUF, buffer);
  set(SOL_SOCKET, SO_SNDBUF, buffer);

  // An IPv6 socket may carry IPv4 too, so it needs both sets. "Probe" forbids fragments, and leaves
  // the path's MTU to the protocol.
  set(IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
  set(IPPROTO_IP, IP_RECVERR, 1);
  set(IPPROTO_IP, IP_TOS, IPTOS_ECN_ECT0);
  set(IPPROTO_IP, IP_RECVTOS, 1);
  if (local_.family() == AF_INET6) {
    set(IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
    set(IPPROTO_IPV6, IPV6_DONTFRAG, 1);
    set(IPPROTO_IPV6, IPV6_RECVERR, 1);
    set(IPPROTO_IPV6, IPV6_TCLASS, IPTOS_ECN_ECT0);
    set(IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
    if (local_.is_wildcard()) set(IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
  } else if (local_.is_wildcard()) {
    set(IPPROTO_IP, IP_PKTINFO, 1);
  }
  if (options.offload) {
    can_segment_ = set(SOL_UDP, UDP_SEGMENT, 0);
    set(SOL_UDP, UDP_GRO, 1);
  }

  if (bind(get(), local_.get(), local_.size()) != 0) {
    const int code = errno;
    throw system_failure("cannot bind to " + local_.to_string(), code);
  }
  socklen_t length = local_.size();
  int granted = 0;
  socklen_t granted_length = sizeof granted;
  if (getsockname(get(), local_.get(), &length) != 0 ||
      getsockopt(get(), SOL_SOCKET, SO_RCVBUF, &granted, &granted_length) != 0) {
    const int code = errno;
    throw system_failure("cannot read a UDP socket's name and buffer size", code);
  }
  receive_buffer_ = static_cast<std::size_t>(granted);
}

bool UdpSocket::set(int level, int name, int value) const {
  return setsockopt(get(), level, name, &value, sizeof value) == 0;
}

}  // namespace rdl
