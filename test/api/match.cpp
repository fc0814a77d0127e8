// Which receive a message meets.

#include <algorithm>
#include <numeric>

#include "api/support/pair.h"

namespace api {
namespace {

constexpr std::uint64_t directed_caps = usual_caps | FI_DIRECTED_RECV | FI_SOURCE;

struct TwoSenders : Pair {
  explicit TwoSenders(std::uint64_t caps)
      : Pair({.caps = caps}), other_address(b.insert(other.name())) {
    other.meet(b.name());
  }

  Node other{Side::a};
  fi_addr_t other_address;
};

API_CASE(match, every_bit_of_the_tag_counts) {
  Pair pair;
  for (unsigned bit = 0; bit < 64; ++bit) pair.a.inject(payload(8, bit), {.tag = 1ULL << bit});
  for (unsigned bit = 64; bit-- > 0;)
    expect_eq(pair.b.expect_message(payload(8, bit), {.tag = 1ULL << bit}).tag, 1ULL << bit);
}

API_CASE(match, directed_receives) {
  TwoSenders net(directed_caps);
  for (const std::optional<std::uint64_t> tag : {std::optional<std::uint64_t>{}, {5}}) {
    const Buffer from_a = payload(100000);
    const Buffer from_other = payload(100);
    Buffer room = blank(100000);
    net.b.receive(room, {.tag = tag, .peer = net.other_address});
    net.a.send(from_a, {.tag = tag});
    transfer(net.a, net.b);
    net.other.inject(from_other, {.tag = tag});
    expect_eq(net.b.received(room, from_other).source, net.other_address);

    net.other.inject(from_other, {.tag = tag});
    transfer(net.other, net.b);
    net.b.expect_message(from_other, {.tag = tag, .peer = net.other_address});
    expect_eq(net.b.expect_message(from_a, {.tag = tag}).source, net.b.peer);
    net.a.tx.done();
  }
}

API_CASE(match, the_source_is_ignored_without_the_capability) {
  TwoSenders net(usual_caps);
  const Buffer message = payload(10);
  net.a.inject(message);
  net.b.expect_message(message, {.peer = net.other_address});
}

// The rule of fi_tagged(3), over plain lists.
class Model {
 public:
  struct Message {
    std::uint64_t tag;
    fi_addr_t source;
    Buffer bytes;
  };
  struct Receive {
    With pattern;
    Buffer room;
  };

  explicit Model(Endpoint& receiver) : receiver_(receiver) {}

  void add(Message message) {
    const auto found =
        std::ranges::find_if(posted_, [&](const Receive& one) { return accepts(one, message); });
    if (found == posted_.end()) return unexpected_.push_back(std::move(message));
    check(*found, message);
    posted_.erase(found);
  }

  void add(Receive receive) {
    const auto found = std::ranges::find_if(
        unexpected_, [&](const Message& one) { return accepts(receive, one); });
    if (found == unexpected_.end()) return posted_.push_back(std::move(receive));
    check(receive, *found);
    unexpected_.erase(found);
  }

 private:
  static bool accepts(const Receive& receive, const Message& message) {
    const With& pattern = receive.pattern;
    return ((*pattern.tag ^ message.tag) & ~pattern.ignore) == 0 &&
           pattern.peer.value_or(message.source) == message.source;
  }

  void check(const Receive& receive, const Message& message) {
    const Entry entry = receiver_.received(receive.room, message.bytes);
    expect_eq(entry.tag, message.tag);
    expect_eq(entry.source, message.source);
  }

  Endpoint& receiver_;
  std::vector<Receive> posted_;
  std::vector<Message> unexpected_;
};

API_CASE(match, wildcards_and_exact_receives_keep_their_order) {
  TwoSenders net(directed_caps);
  Model model(net.b);
  Random random(2);
  for (std::size_t step = 0; step < scaled(600); ++step) {
    const Note note("step", step);
    const bool from_a = random() % 2 == 0;
    const fi_addr_t source = from_a ? net.b.peer : net.other_address;
    const std::uint64_t tag = random.below(8);
    // Each list in turn grows long.
    if (random.below(4) < (step / 50 % 2 == 0 ? 1U : 3U)) {
      Endpoint& sender = from_a ? net.a : net.other;
      Model::Message message{tag, source, payload(16)};
      sender.send(message.bytes, {.tag = tag, .flags = FI_TRANSMIT_COMPLETE});
      sender.tx.done();
      model.add(std::move(message));
    } else {
      Model::Receive receive{{.tag = tag, .ignore = random() % 2 ? 0 : random.below(8)}, blank(16)};
      if (random() % 2 == 0) receive.pattern.peer = source;
      net.b.receive(receive.room, receive.pattern);
      model.add(std::move(receive));
    }
  }
  net.b.expect_no_entries();
  net.b.ep.close();
}

API_CASE(match, receives_posted_in_any_order_while_messages_arrive) {
  Pair pair;
  Random random(3);
  constexpr std::array<std::size_t, 6> sizes{0, 150000, 30, 70000, 4000, 20000};
  for (std::size_t round = 0; round < scaled(30); ++round) {
    std::vector<Buffer> messages;
    std::vector<Buffer> rooms;
    for (const std::size_t size : sizes) {
      pair.a.send(messages.emplace_back(payload(size)), {.tag = rooms.size()});
      rooms.push_back(blank(size + 1));
    }
    std::array<std::size_t, sizes.size()> order{};
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    for (const std::size_t i : order) {
      for (std::size_t polls = random.below(3); polls > 0; --polls) progress();
      pair.b.receive(rooms[i], {.tag = i});
    }
    for (const std::size_t i : order) pair.b.received(rooms[i], messages[i]);
    pair.a.tx.drain(sizes.size());
  }
  pair.expect_quiet();
}

// Every match is at the far end of its queue.
void check_long_queue(std::size_t count, bool unexpected) {
  Pair pair({.caps = directed_caps});
  std::vector<std::uint64_t> words(count, UINT64_MAX);
  const auto receive = [&](std::uint64_t i) {
    pair.b.receive(bytes_of(words[i]), {.tag = i, .peer = i % 2 ? pair.b.peer : FI_ADDR_UNSPEC});
  };
  const auto send = [&](std::uint64_t i) { pair.a.inject(bytes_of(i), {.tag = i}); };
  for (std::size_t i = 0; i < count; ++i) unexpected ? send(i) : receive(i);
  transfer(pair.a, pair.b);
  for (std::size_t i = count; i-- > 0;) unexpected ? receive(i) : send(i);
  for (std::size_t i = count; i-- > 0;) {
    expect_eq(pair.b.rx.done().op_context, &words[i]);
    expect_eq(words[i], i);
  }
}

API_CASE(match, thousands_of_unexpected_messages_in_reverse) { check_long_queue(3000, true); }

API_CASE(match, thousands_of_posted_receives_in_reverse) { check_long_queue(3000, false); }

// A search through the queue would take 10^11 steps, and overrun every deadline.
API_CASE(slow, half_a_million_posted_receives_in_reverse) { check_long_queue(500000, false); }

API_CASE(match, cancel) {
  with_each_type([](Pair& pair) {
    for (const With& kind : {With{}, With{.tag = 4}, With{.tag = 0, .ignore = 4}}) {
      std::array rooms{blank(8), blank(8), blank(8)};
      for (Buffer& room : rooms) pair.b.receive(room, kind);
      expect_ok(fi_cancel(pair.b.ep.fid(), rooms[1].data()));
      expect_bits(pair.b.rx.failed(rooms[1].data(), FI_ECANCELED).flags, FI_RECV);
      for (const std::size_t i : {0U, 2U}) {
        const Buffer message = payload(8);
        pair.a.inject(message, kind);
        pair.b.received(rooms[i], message);
      }
      expect_blank(rooms[1]);
      // These have ended already, so no entry may follow.
      for (Buffer& room : rooms) fi_cancel(pair.b.ep.fid(), room.data());
    }
  });
}

API_CASE(match, cancel_races_with_the_message) {
  Pair pair;
  for (std::size_t polls = 0; polls < 12; ++polls) {
    const Buffer message = payload(rendezvous_size);
    Buffer room = blank(message.size());
    pair.b.receive(room);
    pair.a.send(message);
    for (std::size_t i = 0; i < polls; ++i) progress();
    fi_cancel(pair.b.ep.fid(), room.data());
    const Entry entry = pair.b.rx.take(room.data());
    if (entry.error == FI_ECANCELED) {
      pair.b.expect_message(message);
    } else {
      expect_outcome(entry, 0);
      expect_same(room, message);
    }
    pair.a.tx.done();
  }
  pair.expect_quiet();
}

}  // namespace
}  // namespace api
