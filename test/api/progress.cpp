// What goes on while the program makes no call.

#include <algorithm>
#include <array>

#include "api/support/pair.h"
#include "api/support/usage.h"

namespace api {
namespace {

API_CASE(progress, automatic_serves_a_target_that_never_calls) {
  for (const fi_ep_type type : {FI_EP_RDM, FI_EP_MSG}) {
    Pair pair({.type = type}, {.type = type, .adjust_hints = [](fi_info& hints) {
                                 hints.domain_attr->data_progress = FI_PROGRESS_AUTO;
                               }});
    expect_eq(pair.b.info->domain_attr->data_progress, FI_PROGRESS_AUTO);
    const Region region(pair.b, Buffer(mebibyte + 8));
    pair.b.pause();
    if (pair.listener) pair.listener->events.pause();
    // Long enough for an idle thread to have parked.
    sleep_for(30ms);
    const Buffer source = payload(mebibyte);
    Buffer room = blank(source.size());
    pair.a.write(source, region.at(8));
    pair.a.read(room, region.at(8));
    pair.a.tx.drain(2);
    expect_same(room, source);
    for (std::uint64_t i = 0; i < 50; ++i) {
      std::uint64_t before = 0;
      pair.a.fetch_increment(before, region.at());
      pair.a.tx.done();
      expect_eq(before, i);
    }
  }
}

API_CASE_NEEDING(progress_thread, progress, a_first_inject_arrives_unpolled) {
  Pair pair;
  pair.a.pause();
  const Buffer message = payload(100);
  const Stopwatch watch;
  pair.a.inject(message);
  pair.b.expect_message(message);
  expect_within(watch, 3s);
}

API_CASE_NEEDING(progress_thread, progress, the_tail_of_a_burst_leaves_unpolled) {
  Pair pair;
  pair.expect_quiet();
  pair.a.pause();
  for (const Milliseconds rest : {0ms, 30ms}) {
    sleep_for(rest);
    for (std::uint64_t i = 0; i < 300; ++i) pair.a.inject(payload(40, i));
    for (std::uint64_t i = 0; i < 300; ++i) pair.b.expect_message(payload(40, i));
  }
}

API_CASE_NEEDING(progress_thread, progress, a_rendezvous_needs_no_polling_by_either_side) {
  Pair pair;
  const Buffer message = payload(2 * mebibyte);
  pair.a.pause();
  pair.a.send(message);
  pair.b.expect_message(message);
  pair.a.resume();
  pair.a.tx.done();

  Buffer room = blank(message.size());
  pair.b.receive(room);
  pair.b.pause();
  pair.a.send(message, {.flags = FI_DELIVERY_COMPLETE});
  pair.a.tx.done();
  pair.b.resume();
  pair.b.received(room, message);
}

// With or without the thread, the acknowledgement must not wait for the receiver's next call.
API_CASE_NEEDING(own_network, progress, a_receiver_that_stops_has_acknowledged) {
  for (const char* threaded : {"yes", "no"}) {
    const Setting setting("HELPER_THREAD", threaded);
    for (const std::size_t size : typical_sizes) {
      const Note note(threaded, size);
      Pair pair;
      pair.b.tx.pause();
      const Buffer message = payload(size);
      Buffer room = blank(size);
      pair.b.receive(room);
      pair.a.send(message, {.flags = FI_TRANSMIT_COMPLETE});
      pair.b.received(room, message);
      pair.b.pause();
      pair.a.tx.done();
    }
  }
}

API_CASE_NEEDING(progress_thread, progress, the_thread_takes_over_after_long_polling) {
  Pair pair;
  const Region region(pair.b, payload(100000));
  Buffer room = blank(region.bytes.size());
  for (int round = 0; round < 3; ++round) {
    const Stopwatch watch;
    while (watch.elapsed() < 60ms) pair.b.rx.poll();
    pair.b.pause();
    pair.a.read(room, region.at());
    pair.a.tx.done();
    expect_same(room, region.bytes);
    pair.b.resume();
  }
}

// Held bursts keep the ticks at their shortest.
double thread_sleeps_per_millisecond_of_bursts(Pair& pair) {
  const Buffer message = payload(8);
  const Stopwatch watch;
  const std::size_t before = sleeps_of_threads("ofi_rdl");
  while (watch.elapsed() < 5ms) {
    for (int i = 0; i < 40; ++i) pair.a.inject(message);
    for (int i = 0; i < 40; ++i) pair.b.expect_message(message);
  }
  const std::size_t sleeps = sleeps_of_threads("ofi_rdl") - before;
  return static_cast<double>(sleeps) / static_cast<double>(watch.elapsed().count());
}

// A network with faults would wake the thread too. So do the datagrams and locks of a program that
// has lost its processor for a moment, which the median leaves out.
API_CASE_NEEDING(own_network, progress, manual_connections_are_ticked_by_the_millisecond) {
  Pair pair({.type = FI_EP_MSG}, {.type = FI_EP_MSG});
  std::array<double, 61> rates{};
  for (double& rate : rates) rate = thread_sleeps_per_millisecond_of_bursts(pair);
  std::ranges::sort(rates);
  expect(rates.back() > 0);
  expect(rates[rates.size() / 2] < 3);
}

}  // namespace
}  // namespace api
