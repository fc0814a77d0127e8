#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace rdl {

// Keeps freed blocks of one size for reuse, so that a steady flow never allocates.
class BlockCache {
 public:
  BlockCache(std::size_t block_size, std::size_t most_kept)
      : block_size_(block_size), most_kept_(keeps_blocks ? most_kept : 0) {}
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache() { trim(); }

  std::size_t in_use() const { return in_use_; }

  [[nodiscard]] void* take() {
    void* block = kept_ ? pop() : ::operator new(block_size_);
    ++in_use_;
    return block;
  }

  void give_back(void* block) noexcept {
    --in_use_;
    if (kept_count_ == most_kept_) {
      ::operator delete(block);
      return;
    }
    kept_ = new (block) Kept{kept_};
    ++kept_count_;
  }

  void trim() noexcept {
    while (kept_) ::operator delete(pop());
  }

 private:
  struct Kept {
    Kept* next;
  };

  // Reuse would hide a use after free from the address sanitizer.
#ifdef __SANITIZE_ADDRESS__
  static constexpr bool keeps_blocks = false;
#elif defined(__has_feature)
  static constexpr bool keeps_blocks = !__has_feature(address_sanitizer);
#else
  static constexpr bool keeps_blocks = true;
#endif

  void* pop() {
    --kept_count_;
    return std::exchange(kept_, kept_->next);
  }

  std::size_t block_size_;
  std::size_t most_kept_;
  Kept* kept_ = nullptr;
  std::size_t kept_count_ = 0;
  std::size_t in_use_ = 0;
};

// Makes objects of one type. They live in intrusive lists, whose owner destroys them.
template <typename T>
class Pool {
 public:
  struct Return {
    Pool* pool;
    void operator()(T* object) const { pool->destroy(*object); }
  };
  using Owned = std::unique_ptr<T, Return>;

  // T's constructor must not throw.
  template <typename... Arguments>
  [[nodiscard]] Owned make(Arguments&&... arguments) {
    return Owned(new (cache_.take()) T(std::forward<Arguments>(arguments)...), Return{this});
  }

  void destroy(T& object) noexcept {
    object.~T();
    cache_.give_back(&object);
  }

  std::size_t in_use() const { return cache_.in_use(); }
  void trim() noexcept { cache_.trim(); }

 private:
  static constexpr std::size_t most_kept = 4096;

  BlockCache cache_{sizeof(T), most_kept};
};

}  // namespace rdl
