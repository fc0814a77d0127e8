// One buffer for many messages.

#include <algorithm>

#include "api/support/pair.h"

namespace api {
namespace {

Options multi_options(std::uint64_t binding = 0) {
  return {.caps = usual_caps | FI_MULTI_RECV, .cq_binding = binding};
}

void set_least_room(const Endpoint& endpoint, std::size_t size) {
  expect_ok(
      fi_setopt(endpoint.ep.fid(), FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &size, sizeof size));
}

// The entries of a buffer's messages, in the order of their places, once it is released.
std::vector<Entry> until_released(Endpoint& endpoint, const Buffer& room) {
  std::vector<Entry> entries;
  for (bool released = false; !released;) {
    const Entry entry = endpoint.rx.take(room.data());
    released = (entry.flags & FI_MULTI_RECV) != 0;
    if (entry.flags != FI_MULTI_RECV) entries.push_back(entry);
  }
  std::ranges::stable_sort(entries, {}, &Entry::buf);
  return entries;
}

void expect_placed(const Entry& entry, const Buffer& room, Bytes message) {
  expect_outcome(entry, 0);
  expect_bits(entry.flags, FI_RECV | FI_MSG);
  const Bytes placed(static_cast<const std::uint8_t*>(entry.buf), entry.len);
  expect(placed.data() >= room.data() &&
         placed.data() + placed.size() <= room.data() + room.size());
  expect_same(placed, message);
}

void check_packing(Pair& pair, std::size_t largest, bool late) {
  const Note note(late ? "unexpected messages up to" : "messages up to", largest);
  set_least_room(pair.b, largest);
  Random random(largest);
  std::vector<Buffer> messages;
  std::array rooms{blank(4 * largest), blank(4 * largest)};
  const auto post_rooms = [&] {
    for (Buffer& room : rooms) pair.b.receive(room, {.flags = FI_MULTI_RECV});
  };
  if (!late) post_rooms();
  for (std::size_t total = 0; total < 9 * largest; total += messages.back().size())
    pair.a.send(messages.emplace_back(payload(1 + random.below(largest))));
  if (late) {
    transfer(pair.a, pair.b);
    post_rooms();
  }
  std::size_t next = 0;
  for (const Buffer& room : rooms) {
    const std::vector<Entry> entries = until_released(pair.b, room);
    for (const Entry& entry : entries) expect_placed(entry, room, messages.at(next++));
    const auto* end = static_cast<const std::uint8_t*>(entries.back().buf) + entries.back().len;
    expect(std::cmp_less(room.data() + room.size() - end, largest + alignof(std::max_align_t)));
  }
  while (next < messages.size()) pair.b.expect_message(messages[next++]);
  pair.a.tx.drain(messages.size());
}

API_CASE(multi_recv, packs_messages_until_too_little_is_left) {
  with_each_type(
      [](Pair& pair) {
        for (const std::size_t largest : {100U, 20000U, 200000U}) {
          check_packing(pair, largest, false);
          check_packing(pair, largest, true);
        }
      },
      multi_options());
}

API_CASE(multi_recv, the_release_waits_for_a_large_message) {
  Pair pair(multi_options());
  set_least_room(pair.b, 64);
  const Buffer large = payload(mebibyte);
  const Buffer small = payload(64);
  Buffer room = blank(large.size() + 100);
  pair.b.receive(room, {.flags = FI_MULTI_RECV});
  pair.a.send(large);
  pair.a.send(small);
  const std::vector<Entry> entries = until_released(pair.b, room);
  expect_eq(entries.size(), 2);
  expect_placed(entries[0], room, large);
  expect_placed(entries[1], room, small);
  pair.a.tx.drain(2);
}

API_CASE(multi_recv, a_message_larger_than_the_buffer) {
  Pair pair(multi_options());
  set_least_room(pair.b, 16);
  Buffer room = blank(1100);
  pair.b.receive(part(room, 0, 1000), {.flags = FI_MULTI_RECV});
  const Buffer message = payload(1500);
  pair.a.send(message);
  const std::vector<Entry> entries = until_released(pair.b, room);
  expect_eq(entries.size(), 1);
  expect_outcome(entries[0], FI_ETRUNC);
  expect(entries[0].len == 1000 && entries[0].overflow == 500);
  expect_blank(part(room, 1000));
  pair.a.tx.done();
  pair.expect_quiet();
}

API_CASE(multi_recv, the_release_is_reported_under_selective_completion) {
  Pair pair({}, multi_options(FI_SELECTIVE_COMPLETION));
  set_least_room(pair.b, 64);
  Buffer room = blank(3 * 64);
  pair.b.receive(room, {.flags = FI_MULTI_RECV});
  const Buffer all = payload(room.size());
  for (std::size_t at = 0; at < all.size(); at += 64) pair.a.inject(Bytes(all).subspan(at, 64));
  expect_bits(pair.b.rx.done(room.data()).flags, FI_MULTI_RECV);
  expect_same(room, all);
  pair.expect_quiet();
}

API_CASE(multi_recv, as_a_default_flag) {
  Options options = multi_options();
  options.adjust_hints = [](fi_info& hints) { hints.rx_attr->op_flags = FI_MULTI_RECV; };
  Pair pair({}, options);
  set_least_room(pair.b, 64);
  Buffer room = blank(128);
  expect_ok(fi_recv(pair.b.ep, room.data(), room.size(), nullptr, FI_ADDR_UNSPEC, room.data()));
  pair.a.inject(payload(64));
  pair.a.inject(payload(64));
  expect_eq(until_released(pair.b, room).size(), 2);
}

API_CASE(multi_recv, cancel_releases_a_half_used_buffer) {
  Pair pair(multi_options());
  set_least_room(pair.b, 64);
  Buffer room = blank(1000);
  pair.b.receive(room, {.flags = FI_MULTI_RECV});
  const Buffer message = payload(100);
  pair.a.inject(message);
  expect_placed(pair.b.rx.take(room.data()), room, message);
  expect_ok(fi_cancel(pair.b.ep.fid(), room.data()));
  pair.b.rx.failed(room.data(), FI_ECANCELED);
  pair.a.inject(message);
  pair.b.expect_message(message);
  expect_blank(part(room, 100));
}

}  // namespace
}  // namespace api
