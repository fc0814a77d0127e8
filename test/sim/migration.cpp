// Small messages over paths that die, through NATs and firewalls, and among forged addresses.
#include <set>

#include "sim/cluster.h"
#include "sim/parallel_paths.h"
#include "sim/scenario.h"
#include "wire/handshake.h"

namespace rdl::sim {
namespace {

void converse(Pair& pair, Duration limit) {
  pair.a.post(pair.b, {});
  pair.finish(limit);
  pair.b.post(pair.a, {});
  pair.finish(limit);
  require(pair.books.errors == 0, "nothing fails");
}

void a_trickle_fails_over_and_returns() {
  for (unsigned setup = 0; setup < 24; ++setup) {
    set_variant("setup " + std::to_string(setup));
    const bool on_rails = (setup & 1U) != 0;
    const Duration pause = (setup & 2U) != 0 ? 1s : 0s;
    const unsigned directions = 1 + setup / 8;
    Pair pair(setup);
    if ((setup & 4U) != 0) pair.use_key();
    ParallelPaths paths(pair.network, 2, {},
                        on_rails ? ParallelPaths::Choice::rail : ParallelPaths::Choice::hash);
    for (Host& host : pair.hosts) {
      host.machine.rails = on_rails ? 2 : 1;
      host.machine.has_source_ports = !on_rails;
      host.machine.names_senders = !on_rails || setup % 3 != 0;
    }
    pair.start();
    converse(pair, 1ms);
    pair.network.run_for(pause + 1ms);

    Hop& forth = paths.forth[on_rails ? 0 : paths.first_between(0, 1)];
    Hop& back = paths.back[on_rails ? 0 : paths.first_between(1, 0)];
    forth.loss = directions & 1U;
    back.loss = directions >> 1U;
    converse(pair, 100ms);
    pair.network.run_for(pause + 10ms);
    converse(pair, 1ms);

    forth.loss = back.loss = 0;
    pair.network.run_for(1s);
    converse(pair, 1ms);
    pair.network.run_for(1ms);
    pair.network.loses = [](const Packet& packet) {
      return packet.source != Socket{} || packet.destination != Socket{};
    };
    converse(pair, 1ms);
    pair.network.run_for(1s);
    require(pair.a.open_source_ports() + pair.b.open_source_ports() == 0,
            "idle sessions hold no socket");
  }
}

void a_session_follows_a_nat() {
  for (const bool keyed : {false, true}) {
    Pair pair(1);
    if (keyed) pair.use_key();
    pair.a.firewall = {.translates = true};
    pair.start();
    for (int round = 0; round < 3; ++round) {
      converse(pair, 5ms);
      pair.network.run_for(35s);
    }
    require(pair.a.firewall->mapping == 2, "the port has changed");
    require(pair.b.engine().peers() == std::vector{pair.a.address()}, "the peer keeps its address");
  }
}

void a_released_peer_starts_afresh_behind_a_nat() {
  for (const bool server_is_released : {false, true}) {
    Pair pair(1);
    (server_is_released ? pair.b : pair.a).config.transport.features = {};
    // As that release, it ignores a query for a session that it has.
    pair.network.loses = [&](const Packet& packet) {
      const auto handshake = Handshake::decode(packet.bytes);
      return server_is_released && is_handshake(packet.bytes) &&
             handshake->type == HandshakeType::query;
    };
    pair.a.firewall = {.translates = true};
    pair.start();
    converse(pair, 1ms);
    pair.network.run_for(35s);
    const Entry* first = pair.a.post(pair.b, {});
    pair.finish(150ms);
    require(first->status == Status::peer_restarted, "the session ends at once");
    const Entry* second = pair.a.post(pair.b, {});
    pair.finish(1ms);
    require(second->succeeded(), "the next send works");
  }
}

// A handshake may see several cookies, as when both sides open at once.
void late_cookies_are_no_sign_of_a_nat() {
  Pair pair(1);
  pair.b.config.transport.features = {};
  pair.start();
  converse(pair, 1ms);

  std::size_t cookies = 0;
  pair.network.loses = [&](const Packet& packet) {
    const std::optional<Handshake> open = Handshake::decode(packet.bytes);
    if (packet.from == pair.a.id() && open && open->type == HandshakeType::open) {
      std::array<std::byte, handshake_size> late{};
      Handshake{.type = HandshakeType::cookie, .destination = open->source, .cookie = 7}.encode(
          late);
      pair.network.send(pair.b.id(), pair.a.id(), late);
      ++cookies;
    }
    return packet.from == pair.a.id() && (!open || open->type != HandshakeType::open);
  };
  const Entry* entry = pair.a.post(pair.b, {});
  pair.network.run_for(2s);
  pair.network.loses = {};
  pair.finish(1s);
  require(entry->succeeded(), "the session stays");
  require(cookies > 2 && cookies < 40, "each question draws at most one more open");
}

void a_late_answer_passes_a_firewall() {
  for (const Duration period : {10s, 0s}) {
    for (const bool released : {false, true}) {
      Pair pair(1);
      pair.a.config.transport.keep_alive = period;
      if (released) pair.b.config.transport.features = {};
      pair.a.firewall = {.translates = true};
      pair.start();
      converse(pair, 1ms);
      pair.network.run_for(5min);
      const Entry* answer = pair.b.post(pair.a, {});
      pair.network.run_for(1ms);
      require(answer->received == (period > 0s), "it takes a keep-alive");
    }
  }
}

void only_recent_sessions_are_kept_alive() {
  Cluster cluster(1, KeepAlive::session_limit + 101);
  Host& hub = cluster.hosts[0];
  hub.config.transport.keep_alive = 10s;
  cluster.start();
  const auto greet = [&](Host& peer) {
    peer.receives_everything = true;
    hub.post(peer, {});
    cluster.finish(1ms);
    cluster.network.run_for(1ms);
  };
  for (std::size_t index = 1; index < cluster.hosts.size(); ++index) greet(cluster.hosts[index]);
  greet(cluster.hosts[1]);
  cluster.network.run_for(1s);

  std::multiset<NodeId> reached;
  cluster.network.loses = [&](const Packet& packet) {
    reached.insert(packet.to);
    return false;
  };
  cluster.network.run_for(20s);
  require(reached.size() == 2 * KeepAlive::session_limit,
          "each gets one datagram in a period, and sends none");
  require(reached.count(1) == 2 && !reached.contains(101) && reached.count(102) == 2,
          "they are the last to go idle");
}

// Someone on the path passes a client's datagrams on as if a victim had sent them.
struct Forgery {
  static constexpr NodeId victim = 2;

  explicit Forgery(bool has_key) {
    if (has_key) cluster.use_key();
    client.start();
    server.start();
    client.post(server, {.kind = OpKind::read, .size = 100});
    cluster.finish(1ms);
  }

  void forge(const Packet& packet) { cluster.network.send(victim, server.id(), packet.bytes); }
  void ask_for_much() { client.post(server, {.kind = OpKind::read, .size = mebibyte}); }

  Cluster cluster{1, 3};
  Host& client = cluster.hosts[0];
  Host& server = cluster.hosts[1];
};

void a_forged_source_draws_no_data() {
  for (const bool drops_originals : {false, true}) {
    Forgery scene(true);
    std::size_t forged = 0;
    std::size_t drawn = 0;
    scene.cluster.network.loses = [&](const Packet& packet) {
      if (packet.to == Forgery::victim) {
        require(Header::decode(packet.bytes)->type == DatagramType::path_control,
                "it gets only challenges");
        ++drawn;
      }
      if (packet.from != scene.client.id()) return packet.to == Forgery::victim;
      ++forged;
      scene.forge(packet);
      return drops_originals;
    };
    scene.ask_for_much();
    scene.cluster.finish(1s);
    require(drawn > 0 && drawn <= forged && scene.cluster.books.errors == 0,
            "nothing is amplified, and the session stays");
  }
}

// The client then falls silent, so the server searches for it again and again.
void one_forged_datagram_draws_only_a_few_challenges() {
  Forgery scene(false);
  bool has_forged = false;
  std::size_t drawn = 0;
  scene.cluster.network.loses = [&](const Packet& packet) {
    drawn += packet.to == Forgery::victim ? 1 : 0;
    if (packet.from != scene.client.id()) return packet.to == Forgery::victim;
    if (!std::exchange(has_forged, true)) scene.forge(packet);
    return true;
  };
  scene.ask_for_much();
  scene.cluster.network.run_for(1min);
  require(drawn > 0 && drawn <= 9, "a silent address uses up its credit");
}

void a_silent_rail_gets_only_a_few_challenges() {
  Pair pair(1);
  pair.b.machine.rails = 2;
  std::size_t challenges = 0;
  pair.network.loses = [&](const Packet& packet) {
    if (packet.destination.rail == 0) return false;
    require(Header::decode(packet.bytes)->type == DatagramType::path_control,
            "it gets only challenges");
    ++challenges;
    return true;
  };
  pair.start();
  converse(pair, 1ms);
  pair.b.can_send = false;
  pair.a.post(pair.b, {.size = mebibyte});
  pair.finish(3min);
  require(challenges > 0 && challenges <= 9,
          "three for each datagram that called for them, and three to start with");
}

void no_nonce_repeats_across_paths() {
  Pair pair(1);
  pair.use_key();
  const ParallelPaths paths(pair.network, 4, {.link = {.bits_per_second = 5e8, .queue = 2ms}});
  pair.a.machine.has_source_ports = true;
  std::set<PacketNumber> numbers;
  std::set<PathId> ids;
  pair.network.loses = [&](const Packet& packet) {
    if (packet.from != pair.a.id() || is_handshake(packet.bytes)) return false;
    const Header header = *Header::decode(packet.bytes);
    require(numbers.insert(header.packet_number).second, "a packet number is used once");
    ids.insert(header.path);
    return false;
  };
  pair.start();
  for (int round = 0; round < 2; ++round) {
    ids.clear();
    pair.a.post(pair.b, {.kind = OpKind::write, .size = 2 * mebibyte});
    pair.finish(1s);
    pair.network.run_for(1s);
    require(ids.size() > 1 && pair.books.errors == 0,
            "further paths open again after an idle time");
  }
}

constexpr std::array scenarios{
    Scenario{"migration.a_trickle_fails_over_and_returns", a_trickle_fails_over_and_returns},
    Scenario{"migration.a_session_follows_a_nat", a_session_follows_a_nat},
    Scenario{"migration.a_released_peer_starts_afresh_behind_a_nat",
             a_released_peer_starts_afresh_behind_a_nat},
    Scenario{"migration.late_cookies_are_no_sign_of_a_nat", late_cookies_are_no_sign_of_a_nat},
    Scenario{"migration.a_late_answer_passes_a_firewall", a_late_answer_passes_a_firewall},
    Scenario{"migration.only_recent_sessions_are_kept_alive", only_recent_sessions_are_kept_alive},
    Scenario{"migration.a_forged_source_draws_no_data", a_forged_source_draws_no_data},
    Scenario{"migration.one_forged_datagram_draws_only_a_few_challenges",
             one_forged_datagram_draws_only_a_few_challenges},
    Scenario{"migration.a_silent_rail_gets_only_a_few_challenges",
             a_silent_rail_gets_only_a_few_challenges},
    Scenario{"migration.no_nonce_repeats_across_paths", no_nonce_repeats_across_paths}};

}  // namespace

std::span<const Scenario> migration_scenarios() { return scenarios; }

}  // namespace rdl::sim
