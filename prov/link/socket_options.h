#pragma once

#include <optional>

#include "link/ip_address.h"

// Settings of UDP sockets. Those that a kernel lacks are left out.
namespace rdl {

inline bool set_option(int socket, int level, int name, int value) {
  return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

template <typename Value>
std::optional<Value> get_option(int socket, int level, int name) {
  Value value{};
  socklen_t length = sizeof value;
  if (getsockopt(socket, level, name, &value, &length) != 0) return std::nullopt;
  return value;
}

std::optional<SocketAddress> name_of_socket(int socket);

// The kernel may grant less.
void ask_for_buffers(int socket, std::size_t size);

// That leaves the path's MTU to the protocol.
void forbid_fragments(int socket, sa_family_t family);

// Only for a link that reads ECN's mark.
void allow_congestion_marks(int socket, sa_family_t family);

}  // namespace rdl
