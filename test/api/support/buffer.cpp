#include "api/support/buffer.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace api {

// SplitMix64.
Random::result_type Random::operator()() {
  std::uint64_t value = state_ += 0x9e3779b97f4a7c15U;
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

Buffer payload(std::size_t size) {
  static std::atomic<std::uint64_t> next_seed{std::uint64_t{1} << 32U};
  return payload(size, next_seed++);
}

Buffer payload(std::size_t size, std::uint64_t seed) {
  Random random(seed);
  Buffer bytes(size);
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    if (size - at >= sizeof word) {
      std::memcpy(&bytes[at], &word, sizeof word);
    } else {
      std::memcpy(&bytes[at], &word, size - at);
    }
  }
  return bytes;
}

Buffer blank(std::size_t size) {
  Buffer bytes(size, 0xee);
  return bytes;
}

void expect_same(Bytes actual, Bytes expected, Where where) {
  expect_eq(actual.size(), expected.size(), where);
  if (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size()) == 0) return;
  const auto [got, wanted] = std::ranges::mismatch(actual, expected);
  fail("byte " + show(got - actual.begin()) + " of " + show(actual.size()) + " is " + show(*got) +
           ", expected " + show(*wanted),
       where);
}

void expect_blank(Bytes actual, Where where) { expect_same(actual, blank(actual.size()), where); }

Scattered::Scattered(Bytes bytes, std::size_t count) {
  for (std::size_t left = count; left > 0; --left) {
    const Bytes piece = left == 1 ? bytes : bytes.first(bytes.size() / (left + 1));
    parts_.emplace_back(piece.begin(), piece.end());
    iov_.push_back(iov_of(parts_.back()));
    bytes = bytes.subspan(piece.size());
  }
}

Buffer Scattered::gather() const {
  Buffer whole;
  for (const Buffer& piece : parts_) whole.insert(whole.end(), piece.begin(), piece.end());
  return whole;
}

}  // namespace api
