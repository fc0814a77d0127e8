#pragma once

#include <cstdint>
#include <initializer_list>

#include "base/time.h"

namespace rdl::sim {

// SplitMix64. The standard distributions differ between libraries, and a seed must not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t value = state_ += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30U) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27U) * 0x94d049bb133111ebU;
    return value ^ value >> 31U;
  }

  std::uint64_t below(std::uint64_t limit) { return limit == 0 ? 0 : next() % limit; }
  Duration below(Duration limit) {
    return Duration(below(static_cast<std::uint64_t>(limit.count())));
  }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }
  bool chance(double probability) {
    return probability > 0 && static_cast<double>(next() >> 11U) * 0x1p-53 < probability;
  }

  // Below 2^bits, with each magnitude as likely as any other.
  std::uint64_t spread(unsigned bits) { return below(std::uint64_t{1} << below(bits + 1)); }

  template <typename Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace rdl::sim
