#pragma once

#include <cstddef>
#include <utility>

#include "sim/random.h"

// The simulator's operator new counts bytes, and fails on demand.
namespace rdl::sim::heap {

std::size_t bytes_in_use();

// The most that was in use since the last call.
std::size_t take_peak();

struct Failures {
  double probability = 0;
  Random random{0};
};

// While one of these is the innermost, allocations fail as its argument says. Null for never.
class Scope {
 public:
  explicit Scope(Failures* failures) : outer_(std::exchange(current, failures)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { current = outer_; }

  static inline Failures* current = nullptr;

 private:
  Failures* outer_;
};

}  // namespace rdl::sim::heap
