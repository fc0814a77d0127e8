#pragma once

#include "wire/checksum.h"

namespace rdl {

// XXH3 in one processor's vectors. The library cannot copy as it hashes, and a second pass over
// lent memory has to wait for the first one's stores.
struct ChecksumKernel {
  // XXH3 has other methods for short inputs.
  static constexpr std::size_t least_datagram = 4 * cache_line;

  std::uint64_t (*hash)(const std::byte* bytes, std::size_t size);
  // As write_checked(), for datagrams of whole cache lines.
  void (*write)(std::byte* to, const CheckedParts& parts, Caching caching);
};

// Those that this processor should run, the fastest last.
std::span<const ChecksumKernel> usable_checksum_kernels();

// Only on x86-64.
extern const ChecksumKernel avx2_checksum_kernel;
extern const ChecksumKernel avx512_checksum_kernel;

}  // namespace rdl
