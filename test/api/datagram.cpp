// Datagrams that no peer sent, or that it sent long ago.

#include <algorithm>

#include "api/support/pair.h"
#include "api/support/relay.h"
#include "api/support/statistics.h"
#include "api/support/usage.h"

namespace api {
namespace {

// Two sides whose datagrams are recorded, with a word of b that must be incremented only once.
struct Recorded {
  explicit Recorded(Relay::Rule rule = nullptr) : relay(a, b, std::move(rule)) {
    a.increment(region.at());
    a.tx.done();
    for (const std::size_t size : {10U, 5000U}) {
      transfer(a, b, size);
      transfer(b, a, size);
    }
    recording = relay.recording();
  }

  ~Recorded() {
    a.ep.close();
    b.ep.close();
  }

  void expect_undisturbed(Where where = Where::here()) {
    transfer(a, b, 20000, where);
    transfer(b, a, 20000, where);
    std::uint64_t once = 1;
    expect_same(region.bytes, bytes_of(once), where);
    for (Node* node : {&a, &b}) {
      node->expect_no_entries(where);
      const fi_rdl_ep_stats values = statistics_of(*node);
      expect_eq(values.unexpected_messages, 0, where);
      expect_eq(values.sessions_failed, 0, where);
      // The core link knows a sender by the name that it gives, which is not the relay's, so there
      // each side opens a session of its own.
      expect_eq(values.sessions, is_socket_link() ? 1 : 2, where);
    }
  }

  Node a{Side::a};
  Node b{Side::b, {.service = "5000"}};
  Region region{b, Buffer(8)};
  Relay relay;
  std::vector<Relay::Datagram> recording;
};

API_CASE_NEEDING(own_network, datagram, empty_and_random_ones_are_counted) {
  Recorded net;
  const RawSocket stranger;
  Random random(4);
  const std::uint64_t before = drops_of(net.b);
  for (std::size_t i = 0; i < 1000; ++i) {
    Buffer garbage = payload(i < 100 ? i : random.below(1400));
    // Past a likely first byte, so that they get further into the parser.
    if (i % 4 > 1 && !garbage.empty())
      garbage[0] = net.recording[random.below(net.recording.size())].bytes[0];
    i % 2 == 0 ? stranger.send(garbage, net.b.name()) : net.relay.deliver({0, Side::b, garbage});
    if (i % 20 == 19) idle(1ms);
  }
  net.expect_undisturbed();
  // A few may look like the start of a session, and be answered.
  expect_at_least(drops_of(net.b) - before, 700);
}

API_CASE_NEEDING(own_network, datagram, oversized_ones) {
  Recorded net;
  for (const std::size_t size : {1473U, 9000U, 65507U})
    net.relay.deliver({0, Side::b, payload(size)});
  net.expect_undisturbed();
}

API_CASE_NEEDING(own_network, datagram, old_ones_cut_off_at_every_length) {
  Recorded net;
  for (Relay::Datagram datagram : net.recording) {
    while (!datagram.bytes.empty()) {
      const std::size_t size = datagram.bytes.size();
      datagram.bytes.resize(size > 120 ? size - 97 : size - 1);
      net.relay.deliver(datagram);
      progress();
    }
  }
  net.expect_undisturbed();
  expect_at_least(statistics_of(net.b).dropped_malformed, 10);
}

API_CASE_NEEDING(own_network, datagram, new_ones_cut_off_on_their_way) {
  Random random(5);
  Recorded net([&](Relay::Datagram& datagram) {
    if (random.below(5) == 0) datagram.bytes.resize(random.below(datagram.bytes.size()));
    return true;
  });
  for (int i = 0; i < 5; ++i) transfer(net.a, net.b, 100000);
  net.expect_undisturbed();
}

API_CASE_NEEDING(own_network, datagram, replayed_into_their_session) {
  Recorded net;
  for (int round = 0; round < 3; ++round) {
    for (const Relay::Datagram& datagram : net.recording) net.relay.deliver(datagram);
    net.expect_undisturbed();
  }
  expect_at_least(statistics_of(net.b).dropped_duplicate, 3);
}

API_CASE_NEEDING(own_network, datagram, replayed_from_another_address) {
  Recorded net;
  const RawSocket stranger;
  const HeapGrowth growth;
  for (int round = 0; round < 20; ++round) {
    for (const Relay::Datagram& datagram : net.recording) {
      stranger.send(datagram.bytes, datagram.destination == Side::a ? net.a.name() : net.b.name());
      progress();
    }
  }
  expect_at_most(growth.bytes(), 64 * kibibyte);
  net.expect_undisturbed();
}

void expect_replay_to_do_nothing(Recorded& net, Endpoint& target) {
  for (const Relay::Datagram& datagram : net.recording) {
    if (datagram.destination == Side::b) net.relay.deliver(datagram);
    idle(1ms);
  }
  std::uint64_t once = 1;
  expect_same(net.region.bytes, bytes_of(once));
  expect_eq(statistics_of(target).unexpected_messages, 0);
  expect(drops_of(target) > 0);
}

API_CASE_NEEDING(own_network, datagram, replayed_after_their_session_closed) {
  Recorded net;
  net.a.ep.close();
  eventually([&] { return statistics_of(net.b).sessions == 0; });
  expect_replay_to_do_nothing(net, net.b);
}

API_CASE_NEEDING(own_network, datagram, replayed_to_a_successor) {
  Recorded net;
  net.a.ep.close();
  net.b.ep.close();
  Endpoint successor(net.b, {});
  expect_replay_to_do_nothing(net, successor);
}

API_CASE_NEEDING(own_network, datagram, no_reply_is_larger_than_its_cause) {
  Recorded net;
  for (const Relay::Datagram& datagram : net.recording) {
    for (const std::size_t size :
         {datagram.bytes.size(), std::min<std::size_t>(datagram.bytes.size(), 24)}) {
      const Note note("datagram " + show(datagram.number) + " at length " + show(size));
      const RawSocket victim;
      victim.send(Bytes(datagram.bytes).first(size), net.b.name());
      idle(3ms);
      std::size_t reflected = 0;
      for (Buffer reply; victim.receive(reply);) reflected += reply.size();
      expect_at_most(reflected, size);
    }
  }
  net.expect_undisturbed();
}

// From fi_rdl_protocol(7).
constexpr std::uint8_t open_type = 0x80;
constexpr std::size_t lowest_version_offset = 12;
constexpr std::size_t highest_version_offset = 13;
constexpr std::size_t source_id_offset = 16;

Relay::Rule offering_versions(std::uint8_t lowest, std::uint8_t highest) {
  return [=](Relay::Datagram& datagram) {
    if (datagram.bytes.at(0) == open_type) {
      datagram.bytes.at(lowest_version_offset) = lowest;
      datagram.bytes.at(highest_version_offset) = highest;
    }
    return true;
  };
}

API_CASE_NEEDING(own_network, datagram, from_a_peer_with_later_versions_too) {
  Recorded(offering_versions(1, 200)).expect_undisturbed();
}

API_CASE_NEEDING(own_network, datagram, from_a_peer_with_no_version_in_common) {
  Node a(Side::a);
  Node b(Side::b);
  const Relay relay(a, b, offering_versions(200, 201));
  const Buffer message = payload(10);
  a.send(message, {.flags = FI_TRANSMIT_COMPLETE});
  expect_mentions(a.tx.failed(message.data(), FI_ECONNABORTED).message, "version");
  expect_eq(statistics_of(b).sessions, 0);
}

API_CASE_NEEDING(own_network, datagram, opens_that_are_never_followed_up_leave_no_state) {
  Recorded net;
  Relay::Datagram open = net.recording.front();
  expect_eq(open.bytes[0], open_type);
  const RawSocket stranger;
  const HeapGrowth growth;
  for (std::uint64_t id = 1; id < 5000; ++id) {
    std::ranges::copy(bytes_of(id).first(6), &open.bytes[source_id_offset]);
    stranger.send(open.bytes, net.b.name());
    progress();
  }
  expect_at_most(growth.bytes(), 16 * kibibyte);
  // Nor does one that bears the peer's address end its session.
  net.relay.deliver(open);
  net.expect_undisturbed();
}

}  // namespace
}  // namespace api
