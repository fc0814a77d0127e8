#pragma once

#include "link/udp_socket.h"

namespace rdl {

// A second socket that is connected to one peer, so that the kernel need not look up the route for
// each send. It only sends: answers and ICMP reports still come to the `main` socket.
// Null unless its datagrams would look just like those of `main`.
std::unique_ptr<Shortcut> open_socket_shortcut(const UdpSocket& main, const Route& route);

}  // namespace rdl
