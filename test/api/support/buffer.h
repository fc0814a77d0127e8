#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <span>
#include <vector>

#include "api/support/check.h"

namespace api {

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = 1024 * kibibyte;

using Buffer = std::vector<std::uint8_t>;
using Bytes = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

// Bytes that no other call returns, and that do not repeat, so that any misplacement shows.
Buffer payload(std::size_t size);

// The same for the same seed, in every process.
Buffer payload(std::size_t size, std::uint64_t seed);

// Room to receive into.
Buffer blank(std::size_t size);

template <typename T>
MutableBytes bytes_of(T& value) {
  return {reinterpret_cast<std::uint8_t*>(&value), sizeof value};
}

inline MutableBytes part(MutableBytes bytes, std::size_t offset,
                         std::size_t size = std::dynamic_extent) {
  return bytes.subspan(offset, size);
}

inline iovec iov_of(Bytes bytes) { return {const_cast<std::uint8_t*>(bytes.data()), bytes.size()}; }

void expect_same(Bytes actual, Bytes expected, Where where = Where::here());
void expect_blank(Bytes actual, Where where = Where::here());

// Bytes cut into separate allocations of uneven sizes.
class Scattered {
 public:
  Scattered(Bytes bytes, std::size_t count);

  const iovec* iov() const { return iov_.data(); }
  std::size_t count() const { return iov_.size(); }
  Buffer gather() const;

 private:
  std::vector<Buffer> parts_;
  std::vector<iovec> iov_;
};

// Seeded, so that a failure repeats.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed) : state_(seed) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()();

  std::size_t below(std::size_t limit) { return (*this)() % limit; }

 private:
  std::uint64_t state_;
};

}  // namespace api
