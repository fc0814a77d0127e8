// Peers that are killed, and peers that come back on the same port.

#include <algorithm>

#include "api/support/network.h"
#include "api/support/pair.h"
#include "api/support/process.h"
#include "api/support/statistics.h"

namespace api {
namespace {

constexpr const char* icmp = "meta l4proto icmp";
constexpr std::uint64_t large_tag = 1;

// A process that opens side B when told to, and then runs a function until it is killed.
class Peer : public Process {
 public:
  using Script = std::function<void(Node&, Channel&)>;

  explicit Peer(const Script& script, const char* service = nullptr)
      : Process([&](Channel& parent) {
          const Buffer name = parent.receive();
          Node node(Side::b, {.service = service});
          node.meet(name);
          Region region(node, Buffer(mebibyte));
          parent.send(node.name());
          parent.send(bytes_of(region.key));
          script(node, parent);
          serve_forever();
        }) {}

  Buffer start(const Endpoint& partner) {
    send(partner.name());
    Buffer name = receive();
    std::ranges::copy(receive(), bytes_of(memory.key).begin());
    return name;
  }

  Remote memory{};
};

// Leaves a large message that has not been received, and one that the parent has not.
void talk_and_stall(Node& node, Channel&) {
  const Buffer large = payload(4 * mebibyte, large_tag);
  node.send(large, {.tag = large_tag});
  serve_forever();
}

// One operation of each kind, all stuck on a peer that runs talk_and_stall.
class Pending {
 public:
  Pending(Endpoint& endpoint, Peer& peer) : endpoint_(endpoint) {
    endpoint.await_arrival({.tag = large_tag});
    endpoint.send(unmatched_);
    endpoint.read(read_, peer.memory);
    endpoint.tx.done(read_.data());
    peer.stop();
    endpoint.receive(half_received_, {.tag = large_tag});
    endpoint.send(unacknowledged_, {.flags = FI_TRANSMIT_COMPLETE});
    endpoint.write(written_, peer.memory);
    endpoint.read(read_, peer.memory);
    endpoint.fetch_increment(fetched_, peer.memory);
  }

  void expect_all_fail(int error, Where where = Where::here()) {
    for (const void* context : std::initializer_list<const void*>{
             unmatched_.data(), unacknowledged_.data(), written_.data(), read_.data(), &fetched_})
      expect_mentions(endpoint_.tx.failed(context, error, where).message, peer_text_, where);
    endpoint_.rx.failed(half_received_.data(), error, where);
    endpoint_.expect_no_entries(where);
  }

 private:
  Endpoint& endpoint_;
  std::string peer_text_ =
      is_ip() ? std::to_string(port_of(endpoint_.home.lookup(endpoint_.peer))) : "";
  Buffer unmatched_ = payload(mebibyte);
  Buffer unacknowledged_ = payload(100);
  Buffer written_ = payload(mebibyte);
  Buffer read_ = blank(1000);
  Buffer half_received_ = blank(4 * mebibyte);
  std::uint64_t fetched_ = 0;
};

// Its first message must be the greeting: nothing meant for its predecessor may be replayed.
void answer_the_greeting(Node& node, Channel&) {
  node.expect_message(payload(50, 7));
  node.inject(payload(50, 8));
}

void greet(Endpoint& endpoint) {
  const Buffer greeting = payload(50, 7);
  endpoint.send(greeting, {.flags = FI_TRANSMIT_COMPLETE});
  endpoint.tx.done(greeting.data());
  endpoint.expect_message(payload(50, 8));
  endpoint.expect_no_entries();
}

API_CASE_NEEDING(own_network | either_path, restart, of_the_sender) {
  const auto send_numbered = [](std::uint64_t first) {
    return [first](Node& node, Channel& parent) {
      for (std::uint64_t i = first; i < first + 3; ++i) {
        const Buffer message = payload(30000, i);
        node.send(message, {.flags = FI_TRANSMIT_COMPLETE});
        node.tx.done();
      }
      parent.send();
    };
  };
  std::array lives{Peer(send_numbered(0), "5000"), Peer(send_numbered(3), "5000"),
                   Peer(send_numbered(6), "5000")};
  Node receiver;
  for (Peer& life : lives) {
    life.start(receiver);
    life.receive();
    life.kill();
  }
  // Messages from before the restart stay, ahead of the later ones.
  for (std::uint64_t i = 0; i < 9; ++i) receiver.expect_message(payload(30000, i));
}

API_CASE_NEEDING(own_network | either_path, restart, of_the_receiver) {
  const Filter silence(icmp);
  Peer first(talk_and_stall, "5000");
  Peer second(answer_the_greeting, "5000");
  Node node;
  node.meet(first.start(node));
  Pending pending(node, first);
  first.kill();
  second.start(node);
  pending.expect_all_fail(FI_ECONNRESET);
  greet(node);
}

API_CASE_NEEDING(own_network, restart, unnoticed_until_the_next_send) {
  for (const bool insert_again : {false, true}) {
    const Note note(insert_again ? "a remove and an insert" : "the old address");
    Peer first(answer_the_greeting, "5000");
    Peer second(answer_the_greeting, "5000");
    Node node;
    node.meet(first.start(node));
    greet(node);
    idle(20ms);
    first.kill();
    const Buffer name = second.start(node);
    if (insert_again) {
      node.remove(node.peer);
      node.meet(name);
    } else {
      // Its loss must not be silent, though it has no completion of its own.
      node.inject(payload(50));
      node.tx.failed(static_cast<Endpoint*>(&node), FI_ECONNRESET);
    }
    greet(node);
  }
}

API_CASE_NEEDING(own_network | either_path, restart, after_a_clean_close_nothing_fails) {
  Node a;
  a.meet(socket_address("127.0.0.1", 5000));
  for (int life = 0; life < 5; ++life) {
    Node b(Side::b, {.service = "5000"});
    b.meet(a.name());
    transfer(a, b);
    transfer(b, a);
    b.ep.close();
    idle(5ms);
  }
  a.expect_no_entries();
}

void check_death(const char* timeout, int error, bool kill) {
  Peer victim(talk_and_stall);
  const Setting setting("PEER_TIMEOUT", timeout);
  Node node;
  node.meet(victim.start(node));
  Buffer room = blank(100);
  node.receive(room, {.tag = 99});
  Pending pending(node, victim);
  if (kill) victim.kill();
  const Stopwatch watch;
  pending.expect_all_fail(error);
  if (kill) expect_within(watch, 1s);

  // The receive that had met no message is still posted.
  Node other(Side::b);
  other.meet(node.name());
  const Buffer message = payload(100);
  other.inject(message, {.tag = 99});
  node.received(room, message);
}

API_CASE_NEEDING(own_network | socket_link | either_path, death, reported_by_icmp) {
  check_death("0", FI_ECONNRESET, true);
}

API_CASE_NEEDING(own_network | socket_link | either_path, death,
                 a_peer_that_has_gone_refuses_later_sends) {
  for (const bool killed : {false, true}) {
    Process peer([](Channel& parent) {
      Node node(Side::b);
      parent.send(node.name());
      node.expect_message(payload(100, 1));
      parent.receive();
    });
    Node node;
    node.meet(peer.receive());
    const Buffer message = payload(100, 1);
    const auto send = [&] { node.send(message, {.flags = FI_TRANSMIT_COMPLETE}); };
    send();
    node.tx.done();
    if (killed) {
      // Through shared memory a death may show before the send, so there it comes afterwards.
      has_shared_memory() ? peer.stop() : peer.kill();
      send();
      if (has_shared_memory()) peer.kill();
      node.tx.failed(message.data(), FI_ECONNRESET);
    } else {
      peer.send();
      peer.expect_success();
      eventually([&] { return statistics_of(node).sessions == 0; });
    }
    for (int i = 0; i < 2; ++i) {
      const Stopwatch watch;
      send();
      node.tx.failed(message.data(), FI_ECONNREFUSED);
      expect_within(watch, 1s);
    }
    node.inject(message);
    const Stopwatch watch;
    node.ep.close();
    expect_within(watch, 1s);
  }
}

API_CASE_NEEDING(own_network, death, a_peer_that_was_never_heard_is_retried) {
  const Setting timeout("CONNECT_TIMEOUT", "1s");
  Node node;
  node.meet(socket_address("127.0.0.1", 5000));
  const Buffer message = payload(100);
  const Stopwatch watch;
  node.send(message, {.flags = FI_TRANSMIT_COMPLETE});
  node.tx.failed(message.data(), FI_ETIMEDOUT);
  expect(watch.elapsed() >= 1s);
}

API_CASE_NEEDING(own_process, death, by_silence) {
  const Stopwatch watch;
  check_death(std::to_string(slowdown()).c_str(), FI_ETIMEDOUT, false);
  expect(watch.elapsed() >= 1s);
}

// Only the receiver waits for anything, so it must be the one that probes.
API_CASE_NEEDING(own_network | socket_link | either_path, death,
                 of_a_sender_before_its_message_is_matched) {
  Peer victim(talk_and_stall);
  Node node;
  victim.start(node);
  node.await_arrival({.tag = large_tag});
  victim.kill();
  Buffer room = blank(4 * mebibyte);
  node.receive(room, {.tag = large_tag});
  node.rx.failed(room.data(), FI_ECONNRESET);
}

API_CASE_NEEDING(own_network | socket_link | either_path, death, of_a_connected_peer) {
  Process server([](Channel& parent) {
    Listener listener;
    parent.send(listener.name());
    const Node node(Side::b, {.type = FI_EP_MSG}, listener.events.next().info.get());
    expect_ok(fi_accept(node.ep, nullptr, 0));
    serve_forever();
  });
  Node client(Side::a, {.type = FI_EP_MSG});
  connect(client, server.receive());
  client.events->happened(FI_CONNECTED, client.ep.fid());
  server.stop();
  const Buffer message = payload(100);
  client.send(message, {.flags = FI_TRANSMIT_COMPLETE});
  server.kill();
  client.tx.failed(message.data(), FI_ECONNRESET);
  client.events->happened(FI_SHUTDOWN, client.ep.fid());
}

API_CASE_NEEDING(ip, death, of_one_peer_leaves_the_others_alone) {
  const Setting timeout("PEER_TIMEOUT", "2s");
  const Setting linger("LINGER", "10ms");
  const RawSocket silent;
  Pair pair;
  const With dead{.flags = FI_TRANSMIT_COMPLETE, .peer = pair.a.insert(silent.name())};
  const Buffer message = payload(1000);
  std::size_t queued = 0;
  while (pair.a.try_send(message, dead) == 0) expect_at_most(++queued, 1000000);
  expect_at_least(queued, pair.a.info->tx_attr->size);
  for (const std::size_t size : typical_sizes) transfer(pair.a, pair.b, size);

  // Declaring it dead clears -FI_EAGAIN.
  pair.a.send(message, {.peer = dead.peer, .context = &pair});
  for (; queued > 0; --queued) pair.a.tx.failed(message.data(), FI_ETIMEDOUT);
  transfer(pair.a, pair.b);
  pair.a.tx.done(&pair);
}

API_CASE_NEEDING(progress_thread, death, is_not_the_same_as_not_polling) {
  const Setting timeout("PEER_TIMEOUT", std::to_string(slowdown()).c_str());
  Pair pair;
  pair.b.pause();
  const Buffer message = payload(mebibyte);
  pair.a.send(message);
  idle(1300ms * slowdown());
  pair.a.expect_no_entries();
  pair.b.resume();
  pair.b.expect_message(message);
  pair.a.tx.done();
}

}  // namespace
}  // namespace api
