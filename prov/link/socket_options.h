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

// Datagrams are then never fragmented, and are open to ECN's mark.
void prepare_to_send(int socket, sa_family_t family);

}  // namespace rdl
