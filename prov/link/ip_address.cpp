#include "link/ip_address.h"

#include <arpa/inet.h>

#include <array>

namespace rdl {
namespace {

constexpr std::size_t ipv4_offset = 12;
constexpr std::size_t port_offset = 16;
constexpr std::size_t scope_offset = 20;
constexpr std::array<std::uint8_t, ipv4_offset> mapped_prefix{0, 0, 0, 0, 0,    0,
                                                              0, 0, 0, 0, 0xff, 0xff};

}  // namespace

bool is_ipv4(const Address& address) {
  return std::memcmp(address.bytes.data(), mapped_prefix.data(), mapped_prefix.size()) == 0;
}

std::optional<SocketAddress> SocketAddress::from_bytes(Bytes bytes) {
  SocketAddress result;
  if (bytes.size() < sizeof(sockaddr_in)) return std::nullopt;
  std::memcpy(&result.v6_.sin6_family, bytes.data(), sizeof(sa_family_t));
  if (result.family() != AF_INET && result.family() != AF_INET6) return std::nullopt;
  if (bytes.size() < result.size()) return std::nullopt;
  std::memcpy(&result.v6_, bytes.data(), result.size());
  return result;
}

SocketAddress SocketAddress::from_canonical(const Address& address, sa_family_t family) {
  SocketAddress result;
  if (family == AF_INET && is_ipv4(address)) {
    result.v4_.sin_family = AF_INET;
    std::memcpy(&result.v4_.sin_addr, &address.bytes[ipv4_offset], sizeof(in_addr));
  } else {
    result.v6_.sin6_family = AF_INET6;
    std::memcpy(&result.v6_.sin6_addr, address.bytes.data(), sizeof(in6_addr));
    std::memcpy(&result.v6_.sin6_scope_id, &address.bytes[scope_offset], sizeof(std::uint32_t));
  }
  std::memcpy(&result.v6_.sin6_port, &address.bytes[port_offset], sizeof(in_port_t));
  return result;
}

Address SocketAddress::canonical() const {
  Address result;
  if (family() == AF_INET) {
    const in_addr_t host = is_wildcard() ? htonl(INADDR_LOOPBACK) : v4_.sin_addr.s_addr;
    std::memcpy(result.bytes.data(), mapped_prefix.data(), mapped_prefix.size());
    std::memcpy(&result.bytes[ipv4_offset], &host, sizeof host);
  } else {
    const in6_addr& host = is_wildcard() ? in6addr_loopback : v6_.sin6_addr;
    std::memcpy(result.bytes.data(), &host, sizeof host);
    if (IN6_IS_ADDR_LINKLOCAL(&host)) {
      std::memcpy(&result.bytes[scope_offset], &v6_.sin6_scope_id, sizeof(std::uint32_t));
    }
  }
  std::memcpy(&result.bytes[port_offset], &v6_.sin6_port, sizeof(in_port_t));
  return result;
}

bool SocketAddress::is_wildcard() const {
  if (family() == AF_INET) return v4_.sin_addr.s_addr == htonl(INADDR_ANY);
  return IN6_IS_ADDR_UNSPECIFIED(&v6_.sin6_addr);
}

bool SocketAddress::is_loopback() const {
  const SocketAddress plain = from_canonical(canonical(), AF_INET);
  if (plain.family() == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&plain.v6_.sin6_addr);
  return ntohl(plain.v4_.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

std::string SocketAddress::to_string() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  const std::string port_suffix = ":" + std::to_string(port());
  if (family() == AF_INET) {
    inet_ntop(AF_INET, &v4_.sin_addr, host.data(), host.size());
    return host.data() + port_suffix;
  }
  inet_ntop(AF_INET6, &v6_.sin6_addr, host.data(), host.size());
  return "[" + std::string(host.data()) + "]" + port_suffix;
}

}  // namespace rdl
