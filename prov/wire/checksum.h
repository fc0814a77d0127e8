#pragma once

#include "base/bulk_copy.h"

// The last bytes of a checked datagram: XXH3 of all that comes before them. It guards against
// memory that changed while the kernel still read it, not against an attacker.
namespace rdl {

constexpr std::size_t checksum_size = 8;

// Both take the whole datagram.
void write_checksum(MutableBytes datagram);
bool checksum_holds(Bytes datagram);

// The parts of checked datagrams of one size, each kind back to back.
struct CheckedParts {
  const std::byte* headers;
  const std::byte* bodies;
  std::size_t count;
  std::size_t datagram_size;
};

// Puts them together. Each body is read once, so its checksum holds even if it changes meanwhile.
// This is fastest for datagrams of whole cache lines, and only those can bypass the cache.
void write_checked(std::byte* to, const CheckedParts& parts, Caching caching);

}  // namespace rdl
