#pragma once

#include "base/datagram.h"
#include "link/ip_address.h"

namespace rdl {

struct IpRoute {
  Address source;  // With the port of the socket that was asked about.
  PathLimits limits;
};

// How the kernel would send from a socket bound to `local`. It costs a few system calls. Without a
// route, the answer is that socket's own address and the size that most paths carry.
IpRoute find_route(const SocketAddress& local, const Address& peer);

}  // namespace rdl
