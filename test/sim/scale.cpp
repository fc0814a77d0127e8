// The memory that many peers cost.
#include "sim/cluster.h"
#include "sim/scenario.h"

namespace rdl::sim {
namespace {

// Each peer sends a message and gets one. Then its process vanishes, so that only the hub's
// memory is left.
void a_hundred_thousand_peers() {
  constexpr std::size_t peers = 100000;
  // The address vector is not part of the core. Its own test holds it to 64 bytes an address.
  constexpr double million_addresses = 64;

  Network network(1);
  Books books;
  Host hub(network, books);
  hub.receives_everything = true;
  hub.start();
  const std::size_t before = heap::bytes_in_use();
  heap::take_peak();
  for (std::size_t i = 0; i < peers; ++i) {
    Host peer(network, books);
    peer.receives_everything = true;
    peer.start();
    const Entry* request = peer.post(hub, {});
    require(network.run_until([&] { return request->received; }, 1ms), "the hub hears each peer");
    const Entry* reply = hub.post(peer, {});
    require(network.run_until([&] { return books.pending == 0; }, 1ms) && reply->received,
            "each peer hears the hub");
    peer.kill();
    books.audit();
    books = {};
  }
  const std::size_t peak = heap::take_peak() - before;
  network.run_for(1s);
  require(hub.engine().statistics().sessions == peers, "the hub keeps every session");
  require(hub.engine().next_deadline() == never, "idle peers have no timers");
  // The network has a pointer for each address that it has ever had.
  const std::size_t idle = heap::bytes_in_use() - before - peers * sizeof(void*);
  require_at_most("bytes per idle peer", static_cast<double>(idle) / peers, 512);
  require_at_most("peak MB with the addresses", static_cast<double>(peak) / 1e6 + million_addresses,
                  200);
}

constexpr std::array scenarios{
    Scenario{"scale.a_hundred_thousand_peers", a_hundred_thousand_peers}};

}  // namespace

std::span<const Scenario> scale_scenarios() { return scenarios; }

}  // namespace rdl::sim
