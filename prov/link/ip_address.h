#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <optional>
#include <string>

#include "base/address.h"

namespace rdl {

// An IPv4 or IPv6 address and port, as the kernel takes it.
class SocketAddress {
 public:
  SocketAddress() = default;

  // Empty unless `bytes` starts with a whole sockaddr_in or sockaddr_in6.
  static std::optional<SocketAddress> from_bytes(Bytes bytes);

  // An IPv4 address stays mapped into IPv6 when `family` is AF_INET6.
  static SocketAddress from_canonical(const Address& address, sa_family_t family);

  // The IPv6 or IPv4-mapped host, the port, and the scope of a link-local host. A wildcard becomes
  // the loopback address, because that is where the kernel sends to it.
  Address canonical() const;

  sa_family_t family() const { return v6_.sin6_family; }
  socklen_t size() const { return family() == AF_INET ? sizeof v4_ : sizeof v6_; }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&v6_); }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&v6_); }
  Bytes bytes() const { return {reinterpret_cast<const std::byte*>(&v6_), size()}; }

  std::uint16_t port() const { return ntohs(v6_.sin6_port); }
  void set_port(std::uint16_t port) { v6_.sin6_port = htons(port); }
  bool is_wildcard() const;
  bool is_loopback() const;

  // "192.0.2.1:5000" or "[2001:db8::1]:5000".
  std::string to_string() const;

 private:
  // Family and port lie at the same places in both.
  union {
    sockaddr_in6 v6_{};
    sockaddr_in v4_;
  };
};

bool is_ipv4(const Address& address);

}  // namespace rdl
