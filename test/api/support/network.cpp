#include "api/support/network.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace api {
namespace {

bool in_own_network = false;

Buffer copy_of(auto address) {
  const Bytes bytes = bytes_of(address);
  return {bytes.begin(), bytes.end()};
}

const sockaddr* as_sockaddr(Bytes name) { return reinterpret_cast<const sockaddr*>(name.data()); }

void raise_loopback() {
  const int control = socket(AF_INET, SOCK_DGRAM, 0);
  ifreq request{};
  std::strcpy(request.ifr_name, "lo");
  request.ifr_mtu = 1500;
  expect_ok(ioctl(control, SIOCSIFMTU, &request));
  request.ifr_flags = IFF_UP;
  expect_ok(ioctl(control, SIOCSIFFLAGS, &request));
  close(control);
}

}  // namespace

Buffer socket_address(const char* host, std::uint16_t port) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  if (inet_pton(AF_INET, host, &v4.sin_addr) == 1) return copy_of(v4);
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  expect_eq(inet_pton(AF_INET6, host, &v6.sin6_addr), 1);
  return copy_of(v6);
}

std::uint16_t port_of(Bytes name) {
  // Both families keep it in the same place.
  return ntohs(reinterpret_cast<const sockaddr_in*>(name.data())->sin_port);
}

void enter_own_network() {
  if (unshare(CLONE_NEWNET) != 0)
    fail("cannot make a network namespace: run this as root, or under unshare -rn");
  in_own_network = true;
  raise_loopback();
  for (const char* name : {"NODE_A", "NODE_B", "DOMAIN_A", "DOMAIN_B"})
    unsetenv(("RDL_TEST_" + std::string(name)).c_str());
}

void configure_network(const std::string& command, Where where) {
  expect(in_own_network, where);
  const Note note(command);
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own.
  expect_ok(std::system(("PATH=$PATH:/usr/sbin:/sbin; " + command).c_str()), where);
}

void await_carrier(const std::string& interface, Where where) {
  configure_network("timeout 20 sh -c 'until ip -brief link show " + interface +
                        " | grep -q \" UP \"; do sleep 0.02; done'",
                    where);
}

Filter::Filter(const std::string& match) {
  static unsigned count = 0;
  // Without the offload, the filter sees each datagram as a wire would carry it.
  if (count == 0) configure_network("ethtool -K lo tx-udp-segmentation off gso off >/dev/null");
  table_ = "table inet filter" + std::to_string(count++);
  configure_network("nft '" + table_ + " { chain in { type filter hook input priority 0; " + match +
                    " drop; }; }'");
}

Filter::~Filter() { configure_network("nft delete " + table_); }

std::string at_random(unsigned percent) {
  return "numgen random mod 100 < " + std::to_string(percent);
}

std::string to_port_of(Bytes name) { return "udp dport " + std::to_string(port_of(name)); }

RawSocket::RawSocket(std::uint16_t port) : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  const int room = 4 * mebibyte;
  expect_ok(setsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &room, sizeof room));
  expect_ok(bind(socket_, as_sockaddr(socket_address("127.0.0.1", port)), sizeof(sockaddr_in)));
}

RawSocket::~RawSocket() { close(socket_); }

Buffer RawSocket::name() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  expect_ok(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size));
  return copy_of(address);
}

void RawSocket::send(Bytes datagram, Bytes to) const {
  expect_eq(
      sendto(socket_, datagram.data(), datagram.size(), 0, as_sockaddr(to), sizeof(sockaddr_in)),
      datagram.size());
}

bool RawSocket::receive(Buffer& datagram, Buffer* from, int timeout_ms) const {
  pollfd readable{socket_, POLLIN, 0};
  if (poll(&readable, 1, timeout_ms) != 1) return false;
  std::array<std::uint8_t, 65536> room;
  sockaddr_in source{};
  socklen_t source_size = sizeof source;
  const ssize_t size = recvfrom(socket_, room.data(), room.size(), MSG_DONTWAIT,
                                reinterpret_cast<sockaddr*>(&source), &source_size);
  if (size < 0) return false;
  datagram.assign(room.begin(), room.begin() + size);
  if (from != nullptr) *from = copy_of(source);
  return true;
}

}  // namespace api
