#pragma once

#include <atomic>

namespace rdl {

// One of the `Limit` things of a kind that a whole process may have, or none if all are taken.
template <typename Kind, unsigned Limit>
class Allotment {
 public:
  Allotment() : granted_(taken.fetch_add(1, std::memory_order_relaxed) < Limit) {}
  Allotment(const Allotment&) = delete;
  Allotment& operator=(const Allotment&) = delete;
  // A refused one counts until here too, so it must not be kept.
  ~Allotment() { taken.fetch_sub(1, std::memory_order_relaxed); }

  bool granted() const { return granted_; }

 private:
  static inline std::atomic<unsigned> taken = 0;

  bool granted_;
};

}  // namespace rdl
