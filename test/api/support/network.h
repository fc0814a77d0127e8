#pragma once

// Socket addresses, and faults in the namespace of a case that needs `own_network`.

#include <cstdint>
#include <string>

#include "api/support/buffer.h"

namespace api {

// The bytes of a sockaddr_in or a sockaddr_in6.
Buffer socket_address(const char* host, std::uint16_t port);
std::uint16_t port_of(Bytes name);

// Moves this process, which must have one thread, into a new namespace with only loopback.
void enter_own_network();

// Runs a shell command that changes that namespace, and refuses to in any other.
void configure_network(const std::string& command, Where where = Where::here());

// The kernel reports a carrier some time after both ends are up. Until then libfabric ignores the
// interface, and gives the domain of its address another name.
void await_carrier(const std::string& interface, Where where = Where::here());

// While it lives, arriving packets that match an nft expression vanish without an ICMP error.
class Filter {
 public:
  explicit Filter(const std::string& match);
  Filter(const Filter&) = delete;
  ~Filter();

 private:
  std::string table_;
};

std::string at_random(unsigned percent);
std::string to_port_of(Bytes name);

// A UDP socket of the test's own, on 127.0.0.1.
class RawSocket {
 public:
  explicit RawSocket(std::uint16_t port = 0);
  RawSocket(const RawSocket&) = delete;
  ~RawSocket();

  Buffer name() const;
  void send(Bytes datagram, Bytes to) const;

  // False if nothing came in time.
  bool receive(Buffer& datagram, Buffer* from = nullptr, int timeout_ms = 0) const;

 private:
  int socket_;
};

}  // namespace api
