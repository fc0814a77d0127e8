#pragma once

#include "base/bytes.h"

namespace rdl {

// The side of a copy that is the application's memory. The other is a cache-warm staging buffer.
enum class ColdSide : std::uint8_t { source, destination };

// Copies one datagram's part of a transfer of `whole` bytes. Most parts are too short for the
// processor to see a stream in them, so this fetches what later parts will need.
template <ColdSide Cold>
void copy_part(std::byte* to, Bytes from, std::size_t whole) {
  constexpr std::size_t line = 64;
  constexpr std::size_t least_bulk = 16 * kibibyte;
  constexpr std::uintptr_t lookahead = 4 * kibibyte;
  if (whole < least_bulk || from.size() < line || from.size() >= least_bulk) {
    copy_bytes(to, from);
    return;
  }
  // An integer, since it may point past the buffer. A prefetch never faults.
  const std::uintptr_t ahead =
      reinterpret_cast<std::uintptr_t>(Cold == ColdSide::source ? from.data() : to) + lookahead;
  const auto copy_line = [&](std::size_t at) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + at), 0, 2);
    std::memcpy(to + at, from.data() + at, line);
  };
  const std::size_t last = from.size() - line;
  for (std::size_t at = 0; at < last; at += line) copy_line(at);
  copy_line(last);
}

}  // namespace rdl
