#pragma once

#include <cstdint>

namespace rdl {

// Folds one word into a hash for a table. Tables that peers can fill start from a secret seed.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = Wide{hash ^ word} * 0x9e3779b97f4a7c15U;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

}  // namespace rdl
