#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.h"
#include "base/hash.h"

namespace rdl {

// An endpoint's name in its link's canonical form: equal bytes mean the same endpoint.
struct Address {
  alignas(std::uint64_t) std::array<std::byte, 32> bytes{};

  friend bool operator==(const Address& a, const Address& b) {
    return std::memcmp(a.bytes.data(), b.bytes.data(), sizeof a.bytes) == 0;
  }

  std::uint64_t hash(std::uint64_t seed) const {
    std::array<std::uint64_t, 4> words{};
    std::memcpy(words.data(), bytes.data(), sizeof words);
    for (const std::uint64_t word : words) seed = mix(seed, word);
    return seed;
  }
};

}  // namespace rdl
