#include <array>
#include <bitset>

#include "base/hash_index.h"
#include "base/range_set.h"
#include "base/ring.h"
#include "base/segments.h"
#include "base/timer_heap.h"
#include "unit/core/unit.h"

namespace rdl::test {
namespace {

void a_range_set_agrees_with_a_bitmap(void**) {
  constexpr std::size_t size = 96;
  Dice dice;
  RangeSet set;
  std::bitset<size> model;
  const auto draw = [&] {
    const Offset begin{dice.below(size - 12)};
    return Range{begin, begin + 1 + dice.below(11)};
  };
  for (int step = 0; step < 20000; ++step) {
    const Range range = draw();
    const bool adds = dice.below(2) == 0;
    adds ? set.add(range) : set.remove(range);
    for (std::size_t at = range.begin.value; at < range.end.value; ++at) model[at] = adds;
    assert_int_equal(set.size(), (model & ~(model << 1U)).count());

    const Range asked = draw();
    std::bitset<size> gaps;
    set.for_each_gap(asked, [&](Range gap) {
      for (std::size_t at = gap.begin.value; at < gap.end.value; ++at) gaps[at] = true;
    });
    for (std::size_t at = 0; at < size; ++at) {
      assert_int_equal(gaps[at], at >= asked.begin.value && at < asked.end.value && !model[at]);
    }
    assert_int_equal(set.covers(asked), gaps.none());
  }
}

struct Timed : TimerHook {
  Time due = never;
};

void timers_fire_in_order_at_their_earliest_time(void**) {
  Dice dice;
  std::array<Timed, 200> owners;
  TimerHeap<Timed> heap;
  for (int step = 0; step < 2000; ++step) {
    Timed& owner = owners[dice.below(owners.size())];
    if (dice.below(4) == 0) {
      heap.cancel(owner);
      owner.due = never;
    } else {
      const Time due = Time{} + 1us * dice.below(1000);
      heap.fire_by(owner, due);
      owner.due = std::min(owner.due, due);
    }
  }
  for (Time now{}; now < Time{} + 1ms; now += 1us) {
    while (Timed* owner = heap.pop_due(now)) assert_true(std::exchange(owner->due, never) == now);
  }
  for (const Timed& owner : owners) assert_true(owner.due == never);
}

struct Indexed : HashHook<> {};

void equal_hashes_keep_their_order_as_an_index_grows(void**) {
  std::vector<Indexed> items(1000);
  HashIndex<Indexed> index;
  for (std::size_t i = 0; i < items.size(); ++i) index.insert(items[i], i % 7 * 64);
  for (std::size_t i = 0; i < items.size(); ++i) {
    assert_ptr_equal(index.find(i % 7 * 64, [](const Indexed&) { return true; }), &items[i]);
    index.erase(items[i]);
  }
  assert_int_equal(index.size(), 0);
}

void a_ring_keeps_its_order_when_it_grows_while_wrapped(void**) {
  Ring<int> ring;
  int pushed = 0;
  for (int popped = 0; popped < 100; ++popped) {
    for (int i = 0; i < 3; ++i) ring.push_back(pushed++);
    assert_int_equal(ring.pop_front(), popped);
  }
  assert_int_equal(ring.size(), 200);
}

void segments_scatter_and_drop_the_excess(void**) {
  std::array<std::byte, 8> memory{};
  Segments segments;
  segments.append(std::span(memory).subspan(5, 2));
  segments.append({});
  segments.append(std::span(memory).subspan(1, 3));
  segments.write(1, from_hex("a1a2a3a4a5a6"));
  assert_bytes(memory, "00a2a3a40000a100");
  std::array<std::byte, 3> gathered{};
  segments.read(1, gathered);
  assert_bytes(gathered, "a1a2a3");
}

void a_bulk_copy_writes_its_bytes_and_no_others(void**) {
  std::array<std::byte, 400> source{};
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(i % 255 + 1);
  for (std::size_t size = 0; size <= 5 * cache_line; ++size) {
    for (std::size_t skew = 0; skew < cache_line; skew += 7) {
      std::array<std::byte, 400> copied{};
      std::array<std::byte, 400> expected{};
      const Bytes part = Bytes(source).subspan(size % 13, size);
      copy_part<ColdSide::destination>(&copied[skew], part, mebibyte);
      copy_bytes(&expected[skew], part);
      assert_true(copied == expected);
    }
  }
}

}  // namespace

Cases base_cases() {
  return {cmocka_unit_test(a_bulk_copy_writes_its_bytes_and_no_others),
          cmocka_unit_test(a_range_set_agrees_with_a_bitmap),
          cmocka_unit_test(timers_fire_in_order_at_their_earliest_time),
          cmocka_unit_test(equal_hashes_keep_their_order_as_an_index_grows),
          cmocka_unit_test(a_ring_keeps_its_order_when_it_grows_while_wrapped),
          cmocka_unit_test(segments_scatter_and_drop_the_excess)};
}

}  // namespace rdl::test
