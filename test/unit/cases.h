#pragma once

// CMocka needs these first, and some of its macros break C++ headers that come after it.
// clang-format off
#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <string>
extern "C" {
#include <cmocka.h>
}
// clang-format on

#include "base/failure.h"

namespace rdl::test {

// The text of the Failure that `action` must throw.
template <typename Action>
std::string failure_of(Action action) {
  try {
    action();
  } catch (const Failure& failure) {
    return failure.what();
  }
  fail_msg("%s", "no Failure was thrown");
  return {};
}

inline void assert_contains(const std::string& text, const std::string& part) {
  if (text.find(part) == std::string::npos)
    fail_msg("\"%s\" lacks \"%s\"", text.c_str(), part.c_str());
}

}  // namespace rdl::test
