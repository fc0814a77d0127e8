#pragma once

#include <cstdio>
#include <cstdlib>

namespace rdl::fuzz {

// libFuzzer keeps the input of a process that aborts.
inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}

}  // namespace rdl::fuzz
