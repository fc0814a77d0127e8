#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/position.h"

namespace rdl {

// Disjoint ranges of a stream, in order. Its owner limits their number.
class RangeSet {
 public:
  struct Entry : Range {
    std::uint64_t touched = 0;  // Larger for an entry that add() reached later.
  };

  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }
  std::span<const Entry> entries() const { return entries_; }

  void add(Range range);
  void remove(Range range);
  void remove_below(Offset offset) {
    if (!empty()) remove({Offset{}, offset});
  }

  bool covers(Range range) const;
  // Whether add() would merge the range into an entry.
  bool adjoins(Range range) const;

  // Visits, in order, the parts of `range` that are not in the set.
  template <typename Visitor>
  void for_each_gap(Range range, Visitor visit) const {
    for (auto entry = first_reaching(range.begin); !range.empty(); ++entry) {
      if (entry == entries_.end() || entry->begin >= range.end) {
        visit(range);
        return;
      }
      if (entry->begin > range.begin) visit(Range{range.begin, entry->begin});
      range.begin = entry->end;
    }
  }

 private:
  // The first entry that ends at or after `offset`.
  std::vector<Entry>::const_iterator first_reaching(Offset offset) const {
    return std::ranges::partition_point(
        entries_, [offset](const Entry& entry) { return entry.end < offset; });
  }

  std::vector<Entry> entries_;
  std::uint64_t additions_ = 0;
};

}  // namespace rdl
