#pragma once

#include "base/bytes.h"

namespace rdl {

// The side of a copy that is the application's memory. The other is a cache-warm staging buffer.
enum class ColdSide : std::uint8_t { source, destination };

// Through an integer, since it may point past the buffer. A prefetch never faults.
[[gnu::always_inline]] inline void prefetch_past(const std::byte* place,
                                                 std::size_t distance = 4 * kibibyte) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(place) + distance;
  __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(*-no-int-to-ptr)
}

// Copies at least a cache line, and prefetches what lies further on from `cold`.
void copy_and_prefetch(std::byte* to, Bytes from, const std::byte* cold);

// Copies one datagram's part of a transfer of `whole` bytes. Most parts are too short for the
// processor to see a stream in them, so this fetches what later parts will need. A part may
// already be in its place.
template <ColdSide Cold>
void copy_part(std::byte* to, Bytes from, std::size_t whole) {
  constexpr std::size_t least_bulk = 16 * kibibyte;
  if (to == from.data()) return;
  if (whole < least_bulk || from.size() < cache_line) {
    copy_bytes(to, from);
  } else {
    copy_and_prefetch(to, from, Cold == ColdSide::source ? from.data() : to);
  }
}

}  // namespace rdl
