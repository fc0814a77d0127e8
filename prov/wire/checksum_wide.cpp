// Compiled for AVX2 on x86, so it must use no inline function that other files share.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "wire/checksum.h"

namespace rdl {

std::uint64_t wide_xxh3(const void* bytes, std::size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace rdl
