#pragma once

#include "base/bytes.h"

// The last bytes of a checked datagram: XXH3 of all that comes before them. It guards against
// memory that changed while the kernel still read it, not against an attacker.
namespace rdl {

constexpr std::size_t checksum_size = 8;

// Both take the whole datagram.
void write_checksum(MutableBytes datagram);
bool checksum_holds(Bytes datagram);

// Only for a processor that has AVX2, if it is an x86.
std::uint64_t wide_xxh3(const void* bytes, std::size_t size);

}  // namespace rdl
