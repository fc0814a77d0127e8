#pragma once

#include <cerrno>

#include "base/failure.h"

namespace rdl {

// Logs the exception being handled, and gives the negative error code for it.
int current_error() noexcept;

// Runs the body of a call from C, which no exception may leave.
template <typename Body>
auto guarded(Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    return current_error();
  }
}

[[noreturn]] void refuse(int code, const char* cause);

// Throws Failure, with a positive FI_E* code, unless the condition holds.
inline void require(bool condition, int code, const char* cause) {
  if (!condition) [[unlikely]]
    refuse(code, cause);
}

// For a slot of an operation table that this kind of object lacks: `.join = unsupported`.
template <typename Result, typename... Arguments>
Result unsupported(Arguments...) {
  return -ENOSYS;
}

}  // namespace rdl
