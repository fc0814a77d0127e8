// Reading completion queues.

#include <algorithm>
#include <cstring>

#include "api/support/pair.h"

namespace api {
namespace {

API_CASE(cq, every_format) {
  for (const auto& [format, size] : {std::pair{FI_CQ_FORMAT_CONTEXT, sizeof(fi_cq_entry)},
                                     {FI_CQ_FORMAT_MSG, sizeof(fi_cq_msg_entry)},
                                     {FI_CQ_FORMAT_DATA, sizeof(fi_cq_data_entry)},
                                     {FI_CQ_FORMAT_TAGGED, sizeof(fi_cq_tagged_entry)}}) {
    const Note note("format", format);
    Pair pair({}, {.cq = {.format = format}});
    pair.b.pause();
    std::array rooms{blank(100), blank(100)};
    for (Buffer& room : rooms) {
      pair.b.receive(room, {.tag = 6});
      pair.a.send(payload(33), {.tag = 6, .data = 7, .flags = FI_INJECT | FI_DELIVERY_COMPLETE});
    }
    // A count of 0 only makes progress.
    eventually([&] {
      fi_cq_read(pair.b.rx.cq, nullptr, 0);
      return pair.a.tx.entries.size() == 2;
    });
    Buffer memory = blank(4 * size);
    expect_eq(fi_cq_read(pair.b.rx.cq, memory.data(), 4), 2);
    expect_blank(part(memory, 2 * size));
    for (std::size_t i = 0; i < rooms.size(); ++i) {
      // Each format is a prefix of the next.
      const fi_cq_tagged_entry full{
          rooms[i].data(), FI_RECV | FI_TAGGED | FI_REMOTE_CQ_DATA, 33, nullptr, 7, 6};
      fi_cq_tagged_entry entry = full;
      std::memcpy(&entry, &memory[i * size], size);
      entry.buf = nullptr;
      expect_ok(std::memcmp(&entry, &full, sizeof full));
    }
    expect_eq(fi_cq_read(pair.b.rx.cq, memory.data(), 4), -FI_EAGAIN);
  }
}

API_CASE(cq, an_unspecified_format_starts_with_the_context) {
  Node node(Side::a, {.cq = {.format = FI_CQ_FORMAT_UNSPEC}});
  node.meet(node.name());
  const Buffer message = payload(8);
  node.send(message);
  fi_cq_tagged_entry entry{};
  eventually([&] { return fi_cq_read(node.tx.cq, &entry, 1) == 1; });
  expect_eq(entry.op_context, message.data());
}

API_CASE(cq, errors_wait_behind_eavail) {
  Pair pair;
  std::array rooms{blank(8), blank(4), blank(8)};
  for (Buffer& room : rooms) pair.b.receive(room);
  pair.b.rx.pause();
  for (std::size_t i = 0; i < rooms.size(); ++i)
    pair.a.send(payload(8), {.flags = FI_INJECT | FI_DELIVERY_COMPLETE});
  pair.a.tx.drain(rooms.size());

  fid_cq* cq = pair.b.rx.cq;
  std::array<fi_cq_tagged_entry, 3> entries{};
  expect_eq(fi_cq_read(cq, entries.data(), entries.size()), 1);
  expect_eq(fi_cq_read(cq, entries.data(), entries.size()), -FI_EAVAIL);
  expect_eq(fi_cq_read(cq, entries.data(), entries.size()), -FI_EAVAIL);
  fi_cq_err_entry error{};
  expect_eq(fi_cq_readerr(cq, &error, 0), 1);
  expect(error.op_context == rooms[1].data() && error.err == FI_ETRUNC);
  expect_eq(fi_cq_readerr(cq, &error, 0), -FI_EAGAIN);
  expect_eq(fi_cq_read(cq, entries.data(), entries.size()), 1);
  expect_eq(entries[0].op_context, rooms[2].data());
}

API_CASE(cq, error_data_fits_the_room_given) {
  Pair pair;
  pair.b.rx.pause();
  for (const std::size_t room : {1U, 5U, 1000U}) {
    pair.b.receive({});
    pair.a.inject(payload(1));
    Buffer data = blank(room + 8);
    fi_cq_err_entry error{.err_data = data.data(), .err_data_size = room};
    eventually([&] { return fi_cq_readerr(pair.b.rx.cq, &error, 0) == 1; });
    expect_eq(error.err_data, data.data());
    expect_at_most(error.err_data_size, std::min(room, pair.b.info->domain_attr->max_err_data));
    expect_blank(part(data, room));
  }
}

API_CASE(cq, a_small_one_drops_nothing) {
  constexpr std::size_t count = 5000;
  Pair pair({.cq = {.size = 4, .format = FI_CQ_FORMAT_TAGGED}});
  pair.a.tx.pause();
  pair.b.rx.pause();
  std::vector<std::uint64_t> words(count);
  std::size_t posted = 0;
  const auto post_some = [&] {
    for (; posted < count; ++posted) {
      if (pair.a.try_send(payload(8), {.flags = FI_INJECT, .context = &words[posted]}) != 0) break;
      pair.b.receive(bytes_of(words[posted]));
    }
    return posted == count;
  };
  post_some();
  idle();
  pair.a.tx.resume();
  pair.b.rx.resume();
  eventually(post_some);
  for (const std::uint64_t& word : words) {
    expect_eq(pair.a.tx.done().op_context, &word);
    expect_eq(pair.b.rx.done().op_context, &word);
  }
}

API_CASE(cq, one_for_several_endpoints_and_both_directions) {
  const Domain domain;
  Queue queue(domain.domain, {.size = 131072, .flags = FI_AFFINITY, .format = FI_CQ_FORMAT_TAGGED});
  const std::array ring{open_on(domain, queue), open_on(domain, queue), open_on(domain, queue)};
  for (const Poster& member : ring) domain.insert(name_of(member.ep.fid()));
  const std::array messages{payload(100000), payload(100000), payload(100000)};
  std::array rooms{blank(100000), blank(100000), blank(100000)};
  for (std::size_t i = 0; i < ring.size(); ++i) {
    ring[i].receive(rooms[i]);
    ring[(i + 1) % ring.size()].send(messages[i], {.peer = i});
  }
  queue.drain(2 * ring.size());
  expect(rooms == messages);
}

API_CASE(cq, entries_outlive_their_endpoint) {
  Pair pair;
  pair.b.rx.pause();
  std::array rooms{blank(8), blank(1)};
  for (Buffer& room : rooms) {
    pair.b.receive(room);
    pair.a.send(payload(8), {.flags = FI_INJECT | FI_DELIVERY_COMPLETE});
    pair.a.tx.done();
  }
  pair.b.ep.close();
  pair.b.rx.resume();
  pair.b.rx.done(rooms[0].data());
  pair.b.rx.failed(rooms[1].data(), FI_ETRUNC);
}

API_CASE(cq, an_endpoint_for_one_direction_needs_only_one) {
  const Domain sending(Side::a, {.caps = FI_MSG | FI_SEND});
  const Domain receiving(Side::b, {.caps = FI_MSG | FI_RECV});
  Queue sent(sending.domain);
  Queue received(receiving.domain);
  const Poster sender = open_on(sending, sent, FI_TRANSMIT);
  const Poster receiver = open_on(receiving, received, FI_RECV);
  const Buffer message = payload(rendezvous_size);
  Buffer room = blank(message.size());
  expect_refused(sender.try_receive(room));
  expect_refused(receiver.try_send(message, {.peer = receiving.insert(name_of(sender.ep.fid()))}));
  receiver.receive(room);
  sender.send(message, {.peer = sending.insert(name_of(receiver.ep.fid()))});
  sent.done();
  received.done();
  expect_same(room, message);
}

}  // namespace
}  // namespace api
