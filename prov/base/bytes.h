#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace rdl {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

constexpr std::size_t cache_line = 64;
constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = 1024 * kibibyte;

// memcpy forbids null pointers even for no bytes, and an empty span may hold one.
inline void copy_bytes(std::byte* to, Bytes from) {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
}

}  // namespace rdl
