// Blocking: on queues, on their descriptors, and on wait and poll sets.

#include <poll.h>

#include <algorithm>

#include "api/support/background.h"
#include "api/support/network.h"
#include "api/support/pair.h"
#include "api/support/usage.h"

// libfabric 2 marks wait and poll sets as deprecated, and programs for 1.x still use them.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace api {
namespace {

Options waiting(fi_wait_obj object = FI_WAIT_FD) {
  return {.caps = usual_caps | FI_SOURCE,
          .cq = {.format = FI_CQ_FORMAT_TAGGED, .wait_obj = object}};
}

int descriptor_of(fid_t object) {
  int descriptor = -1;
  expect_ok(fi_control(object, FI_GETWAIT, &descriptor));
  return descriptor;
}

bool becomes_readable(int descriptor, int timeout_ms) {
  pollfd readable{descriptor, POLLIN, 0};
  return poll(&readable, 1, timeout_ms) == 1;
}

// The loop of fi_poll(3). A wake-up that is lost makes it fail.
void sleep_until(fid_fabric* fabric, fid_t object, const std::function<bool()>& condition) {
  while (!condition()) {
    const int result = fi_trywait(fabric, &object, 1);
    if (result == -FI_EAGAIN) continue;
    expect_ok(result);
    expect(becomes_readable(descriptor_of(object), patience_ms()));
  }
}

using Sleeper = void (*)(Node&, Queue&);

void in_sread(Node&, Queue& queue) {
  fi_cq_tagged_entry entry{};
  expect_eq(fi_cq_sread(queue.cq, &entry, 1, nullptr, patience_ms()), 1);
}

void on_descriptor(Node& node, Queue& queue) {
  fi_cq_tagged_entry entry{};
  sleep_until(node.fabric, queue.cq.fid(), [&] { return fi_cq_read(queue.cq, &entry, 1) == 1; });
}

// Both sides sleep whenever they wait, so only the provider's own timers can repair a loss.
void sleeping_ping_pong(const Options& options, Sleeper sleeper, std::size_t rounds) {
  Pair pair(options);
  pair.a.pause();
  pair.b.pause();
  const auto play = [&](Node& node, std::size_t turn) {
    for (std::size_t i = 0; i < 2 * rounds; ++i) {
      const Buffer ball = payload(typical_sizes[i / 2 % typical_sizes.size()], i);
      Buffer room = blank(ball.size());
      if (i % 2 == turn) {
        expect_ok(node.try_send(ball));
        sleeper(node, node.tx);
      } else {
        expect_ok(node.try_receive(room));
        sleeper(node, node.rx);
        expect_same(room, ball);
      }
    }
    node.ep.close();
  };
  std::thread other([&] { play(pair.b, 1); });
  play(pair.a, 0);
  other.join();
}

API_CASE(wait, ping_pong_in_sread) {
  for (const fi_wait_obj object : {FI_WAIT_UNSPEC, FI_WAIT_FD, FI_WAIT_YIELD})
    sleeping_ping_pong(waiting(object), in_sread, object == FI_WAIT_YIELD ? 4 : 20);
}

API_CASE(wait, ping_pong_on_descriptors) { sleeping_ping_pong(waiting(), on_descriptor, 20); }

API_CASE_NEEDING(own_network, wait, loss_is_repaired_while_both_sleep) {
  const Filter loss(at_random(15));
  for (const char* threaded : {"yes", "no"}) {
    const Note note(std::string("progress thread: ") + threaded);
    const Setting setting("HELPER_THREAD", threaded);
    sleeping_ping_pong(waiting(), in_sread, 8);
    sleeping_ping_pong(waiting(), on_descriptor, 8);
  }
}

API_CASE(wait, sread_times_out_and_reports_errors_and_sources) {
  Pair pair({}, waiting());
  pair.b.pause();
  fi_cq_tagged_entry entry{};
  fi_addr_t source = FI_ADDR_NOTAVAIL;
  const auto read = [&](int timeout) {
    return fi_cq_sreadfrom(pair.b.rx.cq, &entry, 1, &source, nullptr, timeout);
  };
  expect_eq(read(0), -FI_EAGAIN);
  const Stopwatch watch;
  expect_eq(read(20), -FI_EAGAIN);
  expect(watch.elapsed() >= 19ms);

  Buffer room = blank(8);
  for (const std::size_t size : {8U, 9U}) {
    pair.b.receive(room);
    const Background reader([&] { expect_eq(read(-1), size == 8 ? 1 : -FI_EAVAIL); });
    pair.a.inject(payload(size));
  }
  expect_eq(source, pair.b.peer);
}

API_CASE(wait, sread_needs_a_wait_object) {
  const Node node;
  fi_cq_tagged_entry entry{};
  const ssize_t result = fi_cq_sread(node.rx.cq, &entry, 1, nullptr, 1);
  expect(result < 0 && result != -FI_EAGAIN);
}

API_CASE(wait, signal_wakes_a_reader_whenever_it_comes) {
  for (const fi_wait_obj object : {FI_WAIT_UNSPEC, FI_WAIT_FD, FI_WAIT_YIELD}) {
    Node node(Side::a, waiting(object));
    node.pause();
    for (const Milliseconds delay : {0ms, 0ms, 5ms}) {
      const Background reader([&] {
        fi_cq_tagged_entry entry{};
        expect_eq(fi_cq_sread(node.rx.cq, &entry, 1, nullptr, -1), -FI_EAGAIN);
      });
      sleep_for(delay);
      expect_ok(fi_cq_signal(node.rx.cq));
    }
  }
}

API_CASE(wait, another_threads_post_wakes_a_reader) {
  Pair pair(waiting(), {});
  pair.a.pause();
  const Region region(pair.b, payload(100000));
  Buffer room = blank(region.bytes.size());
  const Background receiver([&] { in_sread(pair.a, pair.a.rx); });
  {
    const Background reader([&] { in_sread(pair.a, pair.a.tx); });
    sleep_for(5ms);
    pair.a.read(room, region.at());
  }
  expect_same(room, region.bytes);
  pair.a.receive(room);
  pair.b.inject(payload(1));
}

void time_out_in_sread(const Node& node, std::size_t times) {
  fi_cq_tagged_entry entry{};
  for (std::size_t i = 0; i < times; ++i)
    expect_eq(fi_cq_sread(node.rx.cq, &entry, 1, nullptr, 3), -FI_EAGAIN);
}

API_CASE_NEEDING(progress_thread, wait, a_waiter_that_soon_returns_lets_the_thread_sleep) {
  const Node node(Side::a, waiting());
  eventually([&] {
    time_out_in_sread(node, 10);
    return sleeps_of_threads("ofi_rdl") > 0;
  });
  const std::size_t before = sleeps_of_threads("ofi_rdl");
  constexpr std::size_t waits = 100;
  time_out_in_sread(node, waits);
  expect(sleeps_of_threads("ofi_rdl") - before < waits / 2);
}

API_CASE_NEEDING(progress_thread, wait, the_thread_takes_over_after_long_waits) {
  Pair pair({}, waiting());
  const Region region(pair.b, payload(100000));
  pair.b.pause();
  for (int round = 0; round < 3; ++round) {
    time_out_in_sread(pair.b, 10);
    Buffer room = blank(region.bytes.size());
    pair.a.read(room, region.at());
    pair.a.tx.done();
    expect_same(room, region.bytes);
  }
}

API_CASE(wait, an_idle_waiter_uses_no_processor_time) {
  Pair pair(waiting());
  pair.expect_quiet();
  idle(20ms);
  const Counter counter(pair.a.domain);
  const EventQueue events(pair.a.fabric);
  const Milliseconds before = processor_time();
  const int span = 100 * static_cast<int>(slowdown());
  std::thread on_counter([&] { expect_eq(fi_cntr_wait(counter.cntr, 1, span), -FI_ETIMEDOUT); });
  std::thread on_events([&] {
    std::uint32_t kind = 0;
    fi_eq_entry entry{};
    expect_eq(fi_eq_sread(events.eq, &kind, &entry, sizeof entry, span, 0), -FI_EAGAIN);
  });
  fi_cq_tagged_entry entry{};
  expect_eq(fi_cq_sread(pair.b.rx.cq, &entry, 1, nullptr, span), -FI_EAGAIN);
  on_counter.join();
  on_events.join();
  expect((processor_time() - before).count() < span / 4);
}

API_CASE(wait, trywait_refuses_while_entries_wait) {
  Pair pair(waiting(), {});
  pair.a.pause();
  fid_t queue = pair.a.tx.cq.fid();
  expect_ok(fi_trywait(pair.a.fabric, &queue, 1));
  expect(!becomes_readable(descriptor_of(queue), 5));
  pair.a.send(payload(8), {.flags = FI_INJECT});
  expect(becomes_readable(descriptor_of(queue), patience_ms()));
  expect_eq(fi_trywait(pair.a.fabric, &queue, 1), -FI_EAGAIN);
  pair.a.resume();
  pair.a.tx.done();
  pair.expect_quiet();
  eventually([&] {
    return fi_trywait(pair.a.fabric, &queue, 1) == 0 && !becomes_readable(descriptor_of(queue), 5);
  });
}

API_CASE(wait, a_counters_descriptor) {
  const Domain domain;
  const Counter counter(domain.domain, {.wait_obj = FI_WAIT_FD});
  Endpoint a(domain, {.enable = false});
  a.bind(counter, FI_RECV);
  a.enable();
  a.pause();
  Node b(Side::b);
  b.meet(a.name());
  const Buffer message = payload(rendezvous_size);
  Buffer room = blank(message.size());
  a.receive(room);
  {
    const Background sleeper([&] {
      sleep_until(domain.fabric, counter.cntr.fid(), [&] { return counter.value() == 1; });
    });
    b.send(message);
  }
  a.resume();
  b.tx.done();
  expect_same(room, message);
}

API_CASE(wait, event_queues_carry_the_programs_own_events) {
  const Domain domain;
  EventQueue events(domain.fabric, {.flags = FI_WRITE, .wait_obj = FI_WAIT_FD});
  events.pause();
  std::uint32_t kind = 0;
  fi_eq_entry entry{};
  const auto read = [&](std::uint64_t flags) {
    return fi_eq_read(events.eq, &kind, &entry, sizeof entry, flags);
  };
  fi_eq_err_entry error{};
  expect_eq(read(0), -FI_EAGAIN);
  expect_eq(fi_eq_readerr(events.eq, &error, 0), -FI_EAGAIN);
  {
    const Background sleeper(
        [&] { sleep_until(domain.fabric, events.eq.fid(), [&] { return read(FI_PEEK) > 0; }); });
    for (const std::uint64_t number : {1U, 2U}) {
      const fi_eq_entry own{events.eq.fid(), &events, number};
      expect_eq(fi_eq_write(events.eq, FI_NOTIFY, &own, sizeof own, 0), sizeof own);
    }
  }
  expect_eq(fi_eq_read(events.eq, &kind, &entry, 1, 0), -FI_ETOOSMALL);
  expect_eq(read(0), sizeof entry);
  expect(kind == FI_NOTIFY && entry.context == &events && entry.data == 1);
  expect_eq(fi_eq_sread(events.eq, &kind, &entry, sizeof entry, -1, 0), sizeof entry);
  expect_eq(entry.data, 2);
}

API_CASE(wait, wait_sets) {
  for (const fi_wait_obj object : {FI_WAIT_UNSPEC, FI_WAIT_FD}) {
    const Domain domain;
    fi_wait_attr attr{.wait_obj = object};
    Owned<fid_wait> set;
    expect_ok(fi_wait_open(domain.fabric, &attr, set.out()));
    const Counter counter(domain.domain, {.wait_obj = FI_WAIT_SET, .wait_set = set});
    Endpoint a(domain,
               {.cq = {.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_SET, .wait_set = set}});
    Node b(Side::b);
    b.meet(a.name());
    expect_eq(fi_close(set.fid()), -FI_EBUSY);
    expect_eq(fi_wait(set, 5), -FI_ETIMEDOUT);

    const Buffer message = payload(100000);
    Buffer room = blank(message.size());
    a.receive(room);
    {
      const Background sleeper(a, [&] {
        const auto arrived = [&] { return a.rx.poll(), !a.rx.entries.empty(); };
        if (object == FI_WAIT_FD) return sleep_until(domain.fabric, set.fid(), arrived);
        while (!arrived()) expect_ok(fi_wait(set, patience_ms()));
      });
      b.send(message);
    }
    a.received(room, message);
    b.tx.done();
    const Background sleeper([&] {
      while (counter.value() == 0) expect_ok(fi_wait(set, patience_ms()));
    });
    sleep_for(5ms);
    expect_ok(fi_cntr_add(counter.cntr, 1));
  }
}

API_CASE(wait, a_list_of_descriptors) {
  Pair pair({}, waiting(FI_WAIT_POLLFD));
  pair.b.pause();
  fid_t queue = pair.b.rx.cq.fid();
  Buffer room = blank(8);
  pair.b.receive(room);
  const Background sleeper([&] {
    fi_cq_tagged_entry entry{};
    while (fi_cq_read(pair.b.rx.cq, &entry, 1) != 1) {
      if (fi_trywait(pair.b.fabric, &queue, 1) != 0) continue;
      fi_wait_pollfd list{};
      expect_eq(fi_control(queue, FI_GETWAIT, &list), -FI_ETOOSMALL);
      std::vector<pollfd> descriptors(list.nfds);
      list.fd = descriptors.data();
      expect_ok(fi_control(queue, FI_GETWAIT, &list));
      expect(poll(list.fd, list.nfds, patience_ms()) > 0);
    }
  });
  sleep_for(5ms);
  pair.a.inject(payload(8));
}

API_CASE(wait, poll_sets) {
  const Domain domain;
  const Counter counter(domain.domain);
  Endpoint a(domain, {.enable = false});
  a.bind(counter, FI_RECV);
  a.enable();
  a.pause();
  Node b(Side::b);
  b.meet(a.name());
  fi_poll_attr attr{};
  Owned<fid_poll> set;
  expect_ok(fi_poll_open(domain.domain, &attr, set.out()));
  const std::array members{a.tx.cq.fid(), a.rx.cq.fid(), counter.cntr.fid()};
  for (fid_t member : members) expect_ok(fi_poll_add(set, member, 0));
  std::array<void*, 3> contexts{};
  expect_eq(fi_poll(set, contexts.data(), 3), 0);

  Buffer room = blank(8);
  a.receive(room);
  b.inject(payload(8));
  int count = 0;
  eventually([&] { return (count = fi_poll(set, contexts.data(), 3)) != 0; });
  expect_eq(count, 2);
  expect(std::ranges::count(contexts, &a.rx) == 1 && std::ranges::count(contexts, &counter) == 1);
  // The queue still has its entry, and the counter has not changed again.
  expect_eq(fi_poll(set, contexts.data(), 3), 1);
  expect_eq(contexts[0], &a.rx);

  expect_eq(fi_close(set.fid()), -FI_EBUSY);
  for (fid_t member : members) expect_ok(fi_poll_del(set, member, 0));
  expect_eq(fi_poll(set, contexts.data(), 3), 0);
}

}  // namespace
}  // namespace api
