// Flows through one bottleneck: how much of it they use, and how they share it.
#include <numeric>

#include "sim/check.h"
#include "sim/flow.h"
#include "sim/reno.h"
#include "sim/scenario.h"

namespace rdl::sim {
namespace {

struct Cable {
  const char* name;
  double bits_per_second;
  Duration round_trip;

  // Long enough for a start, and for several cycles of the window.
  Duration long_time() const {
    return 100 * round_trip + Bottleneck{bits_per_second}.time_for(16 * mebibyte);
  }
};

constexpr std::array links{Cable{"10 Gb/s, 10 us", 1e10, 10us},
                           Cable{"10 Gb/s, 100 us", 1e10, 100us}, Cable{"1 Gb/s, 1 ms", 1e9, 1ms},
                           Cable{"1 Gb/s, 10 ms", 1e9, 10ms},
                           Cable{"100 Mb/s, 100 ms", 1e8, 100ms}};

enum class Queue { deep, shallow, marking };

// Senders whose own links are four times as fast as the receiver's.
class Dumbbell {
 public:
  Dumbbell(const Cable& link, Queue queue, std::size_t count,
           CongestionControl control = CongestionControl::aimd)
      : link_(link) {
    Bottleneck& bottleneck = receiver.downlink = {.bits_per_second = link.bits_per_second};
    const Duration full = std::max(link.round_trip, bottleneck.time_for(256 * kibibyte));
    const Duration short_wait = std::max(link.round_trip / 8, bottleneck.time_for(48 * kibibyte));
    bottleneck.queue = queue == Queue::shallow ? short_wait : full;
    if (queue == Queue::marking) bottleneck.marks_from = short_wait;
    constexpr std::array names{", deep queue", ", shallow queue", ", ECN"};
    set_variant(std::string(link.name) + names.at(static_cast<std::size_t>(queue)));

    // So that the window sets the rate, and not the credit.
    receiver.machine.socket_buffer = 64 * mebibyte;
    receiver.delay = link.round_trip / 4;
    receiver.start();
    while (senders.size() < count) {
      Flow& sender = senders.emplace_back(network);
      sender.delay = link.round_trip / 4;
      // With exact times, a flow could lock into a phase in which it never meets a full queue.
      sender.machine.wake_time = bottleneck.time_for(3000);
      sender.config.transport.congestion = control;
      sender.uplink.bits_per_second = 4 * link.bits_per_second;
      sender.start();
    }
  }

  void begin(Flow& sender) const { sender.write_to(receiver, 12 * mebibyte); }

  // Each sender's stream bytes in that time, as a share of the link's raw rate. Headers take 5%.
  std::vector<double> measure(Duration span) {
    std::vector<double> shares;
    shares.reserve(senders.size());
    for (const Flow& sender : senders) {
      shares.push_back(static_cast<double>(receiver.received_from(sender)));
    }
    network.run_for(span);
    for (std::size_t i = 0; i < senders.size(); ++i) {
      shares[i] =
          (static_cast<double>(receiver.received_from(senders[i])) - shares[i]) / carried(span);
    }
    return shares;
  }

  double carried(Duration span) const {
    return link_.bits_per_second / 8 * std::chrono::duration<double>(span).count();
  }

  std::uint64_t total(std::uint64_t EndpointStatistics::* counter) const {
    std::uint64_t result = 0;
    for (const Flow& sender : senders) result += sender.engine().statistics().*counter;
    return result;
  }

  double resent() const {
    return static_cast<double>(total(&EndpointStatistics::bytes_resent)) /
           static_cast<double>(total(&EndpointStatistics::bytes_sent));
  }

  Network network{1};
  Flow receiver{network};
  std::deque<Flow> senders;

 private:
  Cable link_;
};

double sum(const std::vector<double>& shares) {
  return std::accumulate(shares.begin(), shares.end(), 0.0);
}

double jain_index(const std::vector<double>& shares) {
  const double squares = std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
  return sum(shares) * sum(shares) / (static_cast<double>(shares.size()) * squares);
}

void on_each_path(void (*run)(const Cable& link, Queue queue)) {
  for (const Cable& link : links) {
    for (const Queue queue : {Queue::deep, Queue::shallow, Queue::marking}) run(link, queue);
  }
}

double lone_share(Dumbbell& net, const Cable& link) {
  net.begin(net.senders[0]);
  net.network.run_for(link.long_time() / 4);
  return sum(net.measure(link.long_time()));
}

void one_flow() {
  on_each_path([](const Cable& link, Queue queue) {
    Dumbbell net(link, queue, 1);
    require_at_least("share of the link", lone_share(net, link), 0.9);
    require_at_most("share resent, with the start", net.resent(), 0.08);
    if (queue != Queue::marking) return;
    const Bottleneck before = net.receiver.downlink;
    net.network.run_for(link.long_time() / 2);
    const Bottleneck& after = net.receiver.downlink;
    const std::chrono::duration<double> waited = after.waited - before.waited;
    require_at_most("mean queue, to the marks' start",
                    waited / after.marks_from / static_cast<double>(after.passed - before.passed),
                    1);
  });
}

void random_loss() {
  on_each_path([](const Cable& link, Queue queue) {
    Dumbbell net(link, queue, 1);
    net.network.weather.loss = 0.01;
    require_at_least("share at 1% loss", lone_share(net, link), 0.8);
  });
}

void heavy_random_loss() {
  for (const Cable& link : links) {
    Dumbbell net(link, Queue::deep, 1);
    net.network.weather.loss = 0.1;
    require_at_least("share at 10% loss", lone_share(net, link), 0.65);
  }
}

void reordering() {
  for (const Cable& link : links) {
    Dumbbell net(link, Queue::deep, 1);
    net.network.weather = {.reordering = 0.05, .reordering_delay = link.round_trip / 2};
    require_at_least("share with reordering", lone_share(net, link), 0.85);
  }
}

// Each finds the link already full.
void latecomers() {
  on_each_path([](const Cable& link, Queue queue) {
    Dumbbell net(link, queue, 4);
    for (Flow& sender : net.senders) {
      net.begin(sender);
      net.network.run_for(link.long_time() / 4);
    }
    net.network.run_for((queue == Queue::deep ? 4 : 2) * link.long_time());
    const std::vector<double> shares = net.measure(2 * link.long_time());
    require_at_least("share of the link", sum(shares), 0.88);
    require_at_least("Jain's index", jain_index(shares), 0.9);

    for (std::size_t i = 1; i < net.senders.size(); ++i) net.senders[i].kill();
    net.network.run_for(link.long_time() / 4);
    require_at_least("share once alone", net.measure(link.long_time() / 2)[0], 0.8);
  });
}

// It drops what passes its rate, and delays nothing.
void a_policer() {
  for (const Cable& link : {links[1], links[3]}) {
    Dumbbell net(link, Queue::deep, 1);
    const Bottleneck policer = std::exchange(net.receiver.downlink, {});
    Time paid_until{};
    net.network.loses = [&](const Packet& packet) {
      const Time now = net.network.now();
      if (packet.to != net.receiver.id()) return false;
      if (paid_until > now + policer.time_for(128 * kibibyte)) return true;
      paid_until =
          std::max(paid_until, now) + policer.time_for(packet.bytes.size() + Network::framing);
      return false;
    };
    set_variant(link.name);
    require_at_least("share of the link", lone_share(net, link), 0.8);
    require_at_most("share resent", net.resent(), 0.1);
  }
}

void a_thousand_to_one() {
  for (const Queue queue : {Queue::deep, Queue::shallow, Queue::marking}) {
    Dumbbell net({"10 Gb/s, 20 us", 1e10, 20us}, queue, 1000);
    net.receiver.machine.socket_buffer = Machine().socket_buffer;
    net.receiver.kill();
    net.receiver.start();
    for (Flow& sender : net.senders) sender.write_to(net.receiver, 512 * kibibyte);
    require_at_least("share at the start", sum(net.measure(50ms)), 0.7);
    net.network.run_for(100ms);
    const std::vector<double> shares = net.measure(150ms);
    require_at_least("share of the link", sum(shares), 0.8);
    require_at_least("Jain's index", jain_index(shares), 0.7);
    require_at_least("least share, to the mean", std::ranges::min(shares) * 1000 / sum(shares),
                     0.02);
    require_at_most("share resent", net.resent(), 0.1);
  }
}

// The receiver's processor is the bottleneck, and its socket the queue.
void sixteen_to_one_socket() {
  for (const std::size_t buffer : {8 * mebibyte, std::size_t{212992}}) {
    Dumbbell net({"", 1e11, 10us}, Queue::deep, 16);
    set_variant("socket buffers of " + std::to_string(buffer));
    net.receiver.kill();
    net.receiver.downlink = {};
    net.receiver.machine = {.socket_buffer = buffer, .read_time = 1us};
    net.receiver.start();
    for (Flow& sender : net.senders) sender.write_to(net.receiver, mebibyte);
    const std::vector<double> first = net.measure(50ms);
    net.receiver.pause(200ms);
    net.network.run_for(200ms);
    require_at_least("Jain's index", jain_index(first), 0.95);
    require_at_least("and after a pause", jain_index(net.measure(50ms)), 0.95);
    require_at_most("share resent", net.resent(), 0.01);
  }
}

// Each has a window of some 20 datagrams, and every send call stands for a wake-up at both ends.
void sixteen_in_one_queue() {
  for (const Cable& link :
       {Cable{"2 Gb/s, 50 us", 2e9, 50us}, Cable{"2 Gb/s, 500 us", 2e9, 500us}}) {
    Dumbbell net(link, Queue::deep, 16);
    net.receiver.kill();
    net.receiver.machine.socket_buffer = Machine().socket_buffer;
    net.receiver.downlink.queue = net.receiver.downlink.time_for(512 * kibibyte);
    net.receiver.start();
    for (Flow& sender : net.senders) net.begin(sender);
    net.network.run_for(200ms);
    const std::uint64_t calls_before = net.total(&EndpointStatistics::send_calls);
    const std::vector<double> shares = net.measure(1s);
    const auto calls =
        static_cast<double>(net.total(&EndpointStatistics::send_calls) - calls_before);
    require_at_least("share of the link", sum(shares), 0.9);
    require_at_least("Jain's index", jain_index(shares), 0.9);
    require_at_most("share resent", net.resent(), 0.05);
    require_at_least("KiB for each send call", sum(shares) * net.carried(1s) / calls / kibibyte,
                     16);
  }
}

// Time that datagrams spend in a host is no queue, so random loss still cuts nothing.
void descheduled_hosts() {
  for (const bool asleep : {false, true}) {
    for (const double loss : {0.0, 0.01, 0.1}) {
      const Cable link = links[0];
      Dumbbell net(link, Queue::deep, 1);
      set_variant(std::string(asleep ? "sleeping" : "polling") + " hosts, loss " +
                  std::to_string(loss));
      net.network.weather.loss = loss;
      net.begin(net.senders[0]);
      double share = 0;
      constexpr int turns = 60;
      for (int turn = 0; turn < turns; ++turn) {
        const Duration pause = net.network.random.below(4ms);
        (turn % 3 == 0 ? net.senders[0] : net.receiver).pause(pause, asleep);
        net.network.run_for(pause);
        share += sum(net.measure(1ms)) / turns;
      }
      require_at_least("share while both run", share, 0.8 - 2 * loss);
    }
  }
}

// The time that a host takes to wake looks like a queue.
void slowly_waking_hosts() {
  for (const double loss : {0.0, 0.01, 0.1}) {
    const Cable link = links[0];
    Dumbbell net(link, Queue::deep, 1);
    set_variant("loss " + std::to_string(loss));
    net.network.weather.loss = loss;
    net.begin(net.senders[0]);
    net.network.run_for(1ms);
    net.receiver.machine.wake_time = net.senders[0].machine.wake_time = 100us;
    net.network.run_for(20ms);
    require_at_least("share of the link", sum(net.measure(50ms)), 0.8 - 2 * loss);
  }
}

// Another host keeps the sender's socket from ever running empty, so its answers wait there.
void a_saturated_sender() {
  Dumbbell net(links[3], Queue::deep, 1);
  Flow& sender = net.senders[0];
  sender.machine.read_time = 20us;
  sender.machine.socket_buffer = mebibyte;
  sender.kill();
  sender.start();
  Flow flooder(net.network);
  flooder.delay = 0us;
  flooder.start();
  flooder.write_to(sender, 12 * mebibyte);
  net.begin(sender);
  net.network.run_for(1s);
  const std::uint64_t dropped = net.receiver.downlink.dropped;
  const std::uint64_t passed = net.receiver.downlink.passed;
  require_at_least("share of the link", sum(net.measure(1s)), 0.85);
  require_at_most("share dropped",
                  static_cast<double>(net.receiver.downlink.dropped - dropped) /
                      static_cast<double>(net.receiver.downlink.passed - passed),
                  0.002);
}

// What Linux gives a socket that asks for 212,992 bytes.
constexpr std::size_t stock_buffer = 425984;

void stock_buffers() {
  for (const Cable& link : links) {
    Dumbbell net(link, Queue::deep, 1);
    net.receiver.kill();
    net.receiver.machine.socket_buffer = stock_buffer;
    net.receiver.start();
    require_at_least("share of the link", lone_share(net, link), 0.9);
    require_at_most("share resent, with the start", net.resent(), 0.08);
  }
}

// The flight is many times what the socket holds, and the receiver's processor is the bottleneck.
void a_distant_slow_receiver() {
  for (const Cable& link : {links[2], links[3]}) {
    Dumbbell net(link, Queue::deep, 1);
    net.receiver.kill();
    net.receiver.machine = {.socket_buffer = stock_buffer, .read_time = 24us};
    net.receiver.start();
    require_at_least("share of the link, of which it can read 0.48", lone_share(net, link), 0.42);
    require_at_most("share resent", net.resent(), 0.02);
  }
}

void a_slow_link_with_a_short_queue() {
  const Cable link{"2 Mb/s, 1 ms", 2e6, 1ms};
  for (const std::size_t queue : {8 * kibibyte, 16 * kibibyte}) {
    Dumbbell net(link, Queue::deep, 1);
    net.receiver.downlink.queue = net.receiver.downlink.time_for(queue);
    net.begin(net.senders[0]);
    require_at_least("share of the link", sum(net.measure(10s)), 0.9);
    require_at_most("share resent", net.resent(), 0.05);
  }
}

void beside_reno() {
  // A deep queue overflows only once or twice a second, and chance decides who loses.
  constexpr Duration span = 24s;
  constexpr std::array cables{Cable{"200 Mb/s, 100 us", 2e8, 100us},
                              Cable{"200 Mb/s, 2 ms", 2e8, 2ms},
                              Cable{"100 Mb/s, 10 ms", 1e8, 10ms}};
  for (const CongestionControl control : {CongestionControl::aimd, CongestionControl::cubic}) {
    for (const Cable& link : cables) {
      const bool is_cubic = control == CongestionControl::cubic;
      // On a long path the default grows faster than Reno, by design.
      if (!is_cubic && link.round_trip >= 4ms) continue;
      for (const Queue queue : {Queue::deep, Queue::shallow}) {
        Dumbbell net(link, queue, 1, control);
        const RenoFlow reno(net.network, net.receiver.downlink, link.round_trip);
        net.begin(net.senders[0]);
        net.network.run_for(3s);
        const std::uint64_t before = reno.bytes_delivered();
        const double least = is_cubic ? 0.3 : 0.25;
        require_at_least(is_cubic ? "CUBIC's share" : "our share", sum(net.measure(span)), least);
        require_at_least("Reno's share",
                         static_cast<double>(reno.bytes_delivered() - before) / net.carried(span),
                         least);
      }
    }
  }
}

void cubic_flows() {
  for (const Cable& link : {links[1], links[2], links[3]}) {
    for (const Queue queue : {Queue::deep, Queue::marking}) {
      Dumbbell net(link, queue, 2, CongestionControl::cubic);
      // Without a deep queue, each cut to 0.7 leaves the link partly idle.
      require_at_least("share of the link, alone", lone_share(net, link),
                       queue == Queue::deep ? 0.9 : 0.7);
      net.begin(net.senders[1]);
      net.network.run_for(4 * link.long_time());
      const std::vector<double> shares = net.measure(2 * link.long_time());
      require_at_least("share of the link", sum(shares), 0.85);
      require_at_least("Jain's index", jain_index(shares), 0.8);
      require_at_most("share resent", net.resent(), 0.03);
    }
  }
}

// RFC 9438, table 1: at 10 ms and a loss rate of 1 in 1,000, the mean window is 38 packets.
void cubic_under_random_loss() {
  const Cable link = links[3];
  Dumbbell net(link, Queue::deep, 1, CongestionControl::cubic);
  net.network.weather.loss = 0.001;
  net.begin(net.senders[0]);
  net.network.run_for(5s);
  const double window = sum(net.measure(30s)) * net.carried(link.round_trip) / 1440;
  require_at_least("packets in a round trip", window, 30);
  require_at_most("packets in a round trip", window, 50);
}

constexpr std::array scenarios{
    Scenario{"congestion.stock_buffers", stock_buffers},
    Scenario{"congestion.a_distant_slow_receiver", a_distant_slow_receiver},
    Scenario{"congestion.a_slow_link_with_a_short_queue", a_slow_link_with_a_short_queue},
    Scenario{"congestion.beside_reno", beside_reno},
    Scenario{"congestion.cubic_flows", cubic_flows},
    Scenario{"congestion.cubic_under_random_loss", cubic_under_random_loss},
    Scenario{"congestion.one_flow", one_flow},
    Scenario{"congestion.random_loss", random_loss},
    Scenario{"congestion.heavy_random_loss", heavy_random_loss},
    Scenario{"congestion.reordering", reordering},
    Scenario{"congestion.latecomers", latecomers},
    Scenario{"congestion.a_policer", a_policer},
    Scenario{"congestion.a_thousand_to_one", a_thousand_to_one},
    Scenario{"congestion.sixteen_to_one_socket", sixteen_to_one_socket},
    Scenario{"congestion.sixteen_in_one_queue", sixteen_in_one_queue},
    Scenario{"congestion.a_saturated_sender", a_saturated_sender},
    Scenario{"congestion.descheduled_hosts", descheduled_hosts},
    Scenario{"congestion.slowly_waking_hosts", slowly_waking_hosts}};

}  // namespace

std::span<const Scenario> congestion_scenarios() { return scenarios; }

}  // namespace rdl::sim
