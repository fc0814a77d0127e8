#include "api/support/allocator.h"

#include <cerrno>
#include <cstdint>
#include <utility>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define API_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define API_SANITIZED
#endif
#endif

namespace api {
namespace {

thread_local std::size_t count = 0;
thread_local std::size_t failing = SIZE_MAX;

}  // namespace

std::size_t allocation_count() { return count; }

void fail_allocation_after(std::size_t successes) { failing = count + successes; }

bool end_allocation_failure() { return std::exchange(failing, SIZE_MAX) < count; }

#ifdef API_SANITIZED
bool is_sanitized() { return true; }
#else
bool is_sanitized() { return false; }

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C library's own name for its malloc.
extern "C" void* __libc_malloc(std::size_t size);

extern "C" [[gnu::visibility("default")]] void* malloc(std::size_t size) noexcept {
  if (count++ != failing) return __libc_malloc(size);
  errno = ENOMEM;
  return nullptr;
}
#endif

}  // namespace api
