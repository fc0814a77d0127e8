#include "base/range_set.h"

namespace rdl {

void RangeSet::add(Range range) {
  if (range.empty()) return;
  const auto first = entries_.begin() + (first_reaching(range.begin) - entries_.cbegin());
  auto last = first;
  for (; last != entries_.end() && last->begin <= range.end; ++last) {
    range = {std::min(range.begin, last->begin), std::max(range.end, last->end)};
  }
  const Entry merged{range, ++additions_};
  if (first == last) {
    entries_.insert(first, merged);
    return;
  }
  *first = merged;
  entries_.erase(first + 1, last);
}

void RangeSet::remove(Range range) {
  if (range.empty()) return;
  auto first = entries_.begin() + (first_reaching(range.begin + 1) - entries_.cbegin());
  if (first == entries_.end()) return;
  if (first->begin < range.begin) {
    if (first->end > range.end) {
      const Entry before{{first->begin, range.begin}, first->touched};
      const auto after = entries_.insert(first, before) + 1;
      after->begin = range.end;
      return;
    }
    first->end = range.begin;
    ++first;
  }
  auto last = first;
  while (last != entries_.end() && last->end <= range.end) ++last;
  if (last != entries_.end()) last->begin = std::max(last->begin, range.end);
  entries_.erase(first, last);
}

bool RangeSet::covers(Range range) const {
  const auto entry = first_reaching(range.end);
  return entry != entries_.end() && entry->begin <= range.begin;
}

bool RangeSet::adjoins(Range range) const {
  const auto entry = first_reaching(range.begin);
  return entry != entries_.end() && entry->begin <= range.end;
}

}  // namespace rdl
