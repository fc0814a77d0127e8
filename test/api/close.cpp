// fi_close delivers what was promised, and never hangs.

#include "api/support/pair.h"
#include "api/support/process.h"
#include "api/support/relay.h"
#include "api/support/worker.h"

namespace api {
namespace {

// As MPI_Send followed by MPI_Finalize does.
API_CASE(close, delivers_what_was_injected_or_completed) {
  for (const std::uint64_t count : {1U, 300U}) {
    for (const bool first_contact : {true, false}) {
      const Note note(first_contact ? "first messages:" : "later messages:", count);
      Pair pair;
      if (!first_contact) transfer(pair.a, pair.b);
      {
        const Worker sender(pair.a, [&] {
          for (std::uint64_t i = 0; i < count; ++i) pair.a.inject(payload(4000, i));
          const Buffer last = payload(4000, count);
          pair.a.send(last);
          pair.a.tx.done();
          pair.a.ep.close();
        });
      }
      for (std::uint64_t i = 0; i <= count; ++i) pair.b.expect_message(payload(4000, i));
    }
  }
}

API_CASE_NEEDING(own_process, close, then_exit) {
  Process sender([](Channel& parent) {
    Node node;
    node.meet(parent.receive());
    node.inject(payload(100, 1));
  });
  Node receiver(Side::b);
  sender.send(receiver.name());
  sender.expect_success();
  receiver.expect_message(payload(100, 1));
}

// These sends were reported complete, and must arrive even though they had no credit.
API_CASE(close, delivers_past_the_unexpected_limit) {
  const Setting limit("UNEXPECTED_LIMIT", "64KiB");
  const Setting linger("LINGER", "100s");
  Pair pair;
  constexpr std::uint64_t count = 100;
  std::atomic<bool> closing{false};
  const Worker sender(pair.a, [&] {
    for (std::uint64_t i = 0; i < count; ++i) pair.a.inject(payload(4000, i));
    closing = true;
    pair.a.ep.close();
  });
  eventually([&] { return closing.load(); });
  idle(20ms);
  for (std::uint64_t i = 0; i < count; ++i) pair.b.expect_message(payload(4000, i));
}

API_CASE(close, is_quick_when_the_peer_answers) {
  const Setting linger("LINGER", "100s");
  Pair pair;
  pair.expect_quiet();
  const Buffer unmatched = payload(mebibyte);
  pair.a.send(unmatched, {.tag = 1});
  pair.a.inject(payload(100));
  pair.b.await_arrival({.tag = 1});
  const Stopwatch watch;
  {
    const Worker closer(pair.a, [&] { pair.a.ep.close(); });
  }
  expect_within(watch, 20s);

  // The message that was cut off must not pass for a whole one.
  Buffer room = blank(unmatched.size());
  pair.b.receive(room, {.tag = 1});
  idle();
  if (!pair.b.rx.entries.empty()) pair.b.rx.failed(room.data(), FI_ECONNRESET);
  pair.b.ep.close();
}

API_CASE_NEEDING(ip, close, is_bounded_when_peers_are_silent) {
  const Setting linger("LINGER", "200ms");
  const std::array<RawSocket, 100> silent;
  Node node;
  for (const RawSocket& peer : silent)
    node.inject(payload(100), {.peer = node.insert(peer.name())});
  const Stopwatch watch;
  node.ep.close();
  expect(watch.elapsed() >= 190ms);
  expect_within(watch, 10s);
}

API_CASE(close, ends_a_peers_unmatched_sends) {
  Pair pair;
  const Buffer large = payload(mebibyte);
  const Buffer synchronous = payload(10);
  pair.a.send(large, {.tag = 1});
  pair.a.send(synchronous, {.tag = 2, .flags = FI_MATCH_COMPLETE});
  pair.b.await_arrival({.tag = 2});
  {
    const Worker closer(pair.b, [&] { pair.b.ep.close(); });
  }
  pair.a.tx.failed(large.data(), FI_ECONNRESET);
  pair.a.tx.failed(synchronous.data(), FI_ECONNRESET);
}

void send_to_a_receiver_that_leaves(Endpoint& sender, Endpoint& receiver, std::size_t size) {
  const std::array messages{payload(size), payload(10)};
  {
    const Worker leaver(receiver, [&] {
      for (const Buffer& message : messages) receiver.expect_message(message);
      receiver.ep.close();
    });
    for (const Buffer& message : messages) sender.send(message, {.flags = FI_TRANSMIT_COMPLETE});
  }
  sender.tx.drain(messages.size());
}

void receivers_leave_under_loss(std::size_t runs) {
  const Filter loss(at_random(10));
  for (std::size_t run = 0; run < runs; ++run) {
    const Note note("run", run);
    Pair pair;
    send_to_a_receiver_that_leaves(pair.a, pair.b, typical_sizes[run % typical_sizes.size()]);
  }
}

API_CASE_NEEDING(own_network, close, by_the_receiver_completes_the_sends) {
  receivers_leave_under_loss(30);
}

API_CASE_NEEDING(own_network, slow, a_thousand_receivers_leave_under_loss) {
  receivers_leave_under_loss(1000);
}

API_CASE_NEEDING(own_network, close, with_each_datagram_lost_in_turn) {
  for (const bool receiver_leaves : {true, false}) {
    for (std::size_t lost = 0; lost < 12; ++lost) {
      const Note note(
          receiver_leaves ? "the receiver leaving, without" : "the sender leaving, without", lost);
      Node a(Side::a);
      Node b(Side::b);
      const Relay relay(
          a, b, [lost](const Relay::Datagram& datagram) { return datagram.number != lost; });
      if (receiver_leaves) {
        send_to_a_receiver_that_leaves(a, b, 100);
        continue;
      }
      a.inject(payload(100, lost));
      {
        const Worker leaver(a, [&] { a.ep.close(); });
      }
      b.expect_message(payload(100, lost));
      b.receive({}, {.context = &b});
      b.expect_no_entries();
    }
  }
}

}  // namespace
}  // namespace api
