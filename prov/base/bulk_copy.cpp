#include "base/bulk_copy.h"

#include <algorithm>

namespace rdl {
namespace {

#ifdef __x86_64__
[[gnu::target("avx2")]] void copy_line(std::byte* to, const std::byte* from) {
  using Half [[gnu::vector_size(cache_line / 2)]] = char;
  Half first;
  Half second;
  std::memcpy(&first, from, sizeof first);
  std::memcpy(&second, from + sizeof first, sizeof second);
  std::memcpy(to, &first, sizeof first);
  std::memcpy(to + sizeof first, &second, sizeof second);
}

// Prefetches between the moves keep memory busier than a burst of them before memcpy does.
[[gnu::target("avx2")]] void copy_with_avx2(std::byte* to, Bytes from, const std::byte* cold) {
  const std::size_t last = from.size() - cache_line;
  for (std::size_t at = 0; at < last; at += cache_line) {
    prefetch_past(cold + at);
    copy_line(to + at, &from[at]);
  }
  prefetch_past(cold + last);
  copy_line(to + last, &from[last]);
}
#endif

}  // namespace

void copy_and_prefetch(std::byte* to, Bytes from, const std::byte* cold) {
  // The first touch of a page waits for the page tables, so it comes earlier still.
  prefetch_past(cold, 16 * kibibyte);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    copy_with_avx2(to, from, cold);
    return;
  }
#endif
  const std::size_t burst = std::min(from.size(), 16 * kibibyte);
  for (std::size_t at = 0; at < burst; at += cache_line) prefetch_past(cold + at);
  copy_bytes(to, from);
}

}  // namespace rdl
