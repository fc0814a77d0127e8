#pragma once

#include <array>
#include <utility>

#include "base/bytes.h"
#include "base/pool.h"

namespace rdl {

// Owns uninitialised bytes, from a cache or straight from the heap.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(static_cast<std::byte*>(::operator new(size))), size_(size) {}
  Buffer(BlockCache& cache, std::size_t size)
      : data_(static_cast<std::byte*>(cache.take())), size_(size), cache_(&cache) {}

  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() {
    if (cache_) {
      cache_->give_back(data_);
    } else if (data_) {
      ::operator delete(data_);
    }
  }

  bool empty() const { return data_ == nullptr; }
  MutableBytes bytes() const { return {data_, size_}; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(cache_, other.cache_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  BlockCache* cache_ = nullptr;
};

// Short-lived buffers of mixed sizes.
class BufferPool {
 public:
  [[nodiscard]] Buffer take(std::size_t size) {
    for (std::size_t i = 0; i < caches_.size(); ++i) {
      if (size <= block_size(i)) return {caches_[i], size};
    }
    return Buffer(size);
  }

  std::size_t in_use() const {
    std::size_t count = 0;
    for (const BlockCache& cache : caches_) count += cache.in_use();
    return count;
  }

 private:
  static constexpr std::size_t most_kept = 256;
  static constexpr std::size_t block_size(std::size_t index) {
    return std::size_t{128} << 2 * index;
  }

  std::array<BlockCache, 4> caches_{{{block_size(0), most_kept},
                                     {block_size(1), most_kept},
                                     {block_size(2), most_kept},
                                     {block_size(3), most_kept}}};
};

}  // namespace rdl
