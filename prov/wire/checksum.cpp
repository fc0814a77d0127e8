#include "wire/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "wire/codec.h"

namespace rdl {
namespace {

std::uint64_t checksum_of(Bytes datagram) {
  const std::size_t size = datagram.size() - checksum_size;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return wide_xxh3(datagram.data(), size);
#endif
  return XXH3_64bits(datagram.data(), size);
}

}  // namespace

void write_checksum(MutableBytes datagram) {
  Writer(datagram.last(checksum_size)).put<checksum_size>(checksum_of(datagram));
}

bool checksum_holds(Bytes datagram) {
  return Reader(datagram.last(checksum_size)).get<checksum_size>() == checksum_of(datagram);
}

}  // namespace rdl
