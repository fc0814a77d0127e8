#include "wire/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "wire/checksum_kernel.h"
#include "wire/header.h"

namespace rdl {
namespace {

// Null where the library has to do it all.
const ChecksumKernel* kernel_for(std::size_t datagram_size) {
  static const ChecksumKernel* const best =
      usable_checksum_kernels().empty() ? nullptr : &usable_checksum_kernels().back();
  return datagram_size >= ChecksumKernel::least_datagram ? best : nullptr;
}

std::uint64_t checksum_of(Bytes datagram) {
  const std::size_t size = datagram.size() - checksum_size;
  const ChecksumKernel* kernel = kernel_for(datagram.size());
  return kernel ? kernel->hash(datagram.data(), size) : XXH3_64bits(datagram.data(), size);
}

}  // namespace

std::span<const ChecksumKernel> usable_checksum_kernels() {
#ifdef __x86_64__
  static const std::array kernels{avx2_checksum_kernel, avx512_checksum_kernel};
  if (!__builtin_cpu_supports("avx2")) return {};
  // The processors that lack VBMI2 slow their clock down for AVX-512.
  return std::span(kernels).first(__builtin_cpu_supports("avx512vbmi2") ? 2 : 1);
#else
  return {};
#endif
}

void write_checksum(MutableBytes datagram) {
  Writer(datagram.last(checksum_size)).put<checksum_size>(checksum_of(datagram));
}

[[gnu::flatten]] bool checksum_holds(Bytes datagram) {
  return Reader(datagram.last(checksum_size)).get<checksum_size>() == checksum_of(datagram);
}

void write_checked(std::byte* to, const CheckedParts& parts, Caching caching) {
  const std::size_t size = parts.datagram_size;
  if (const ChecksumKernel* kernel = kernel_for(size); kernel && size % cache_line == 0) {
    const bool aligned = reinterpret_cast<std::uintptr_t>(to) % cache_line == 0;
    kernel->write(to, parts, aligned ? caching : Caching::keep);
    return;
  }
  const std::size_t stride = size - header_size - checksum_size;
  for (std::size_t i = 0; i < parts.count; ++i, to += size) {
    copy_bytes(to, {parts.headers + i * header_size, header_size});
    copy_part<ColdSide::source>(to + header_size, {parts.bodies + i * stride, stride},
                                parts.count * stride);
    write_checksum({to, size});
  }
}

}  // namespace rdl
