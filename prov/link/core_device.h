#pragma once

#include <string>
#include <string_view>

// What the kernel says about RDMA devices. The verbs provider reports none of it: it leaves a
// device out, or fails later without a reason.
namespace rdl {

// Why the device of a domain such as "mlx5_0-dgram" cannot carry datagrams now: its port is down,
// or the chosen GID is unusable. Empty if nothing is known against it.
std::string port_obstacle(std::string_view domain);
std::string gid_obstacle(std::string_view domain);

// The same for every device, for when the verbs provider offers no domain.
std::string verbs_obstacles();

}  // namespace rdl
