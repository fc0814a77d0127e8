// The message rate of two threads, to that of one. Each thread sends to itself, so two CPUs
// suffice.
#include <future>
#include <numeric>
#include <stdexcept>

#include "bench/measure/connections.h"
#include "bench/measure/measurements.h"
#include "bench/measure/record.h"
#include "bench/measure/system.h"

namespace bench {
namespace {

constexpr unsigned thread_count = 2;
constexpr const char* host = "127.0.0.1";
constexpr Needs unconnected{.caps = FI_MSG, .threading = FI_THREAD_SAFE};

// All that one thread touches.
struct Loop {
  Queue* queue;
  fid_ep* sender;
  fid_ep* receiver;
  fi_addr_t destination = FI_ADDR_UNSPEC;
};
using Loops = std::array<Loop, thread_count>;

// Sends a window of numbered messages at a time, and gives their count.
std::uint64_t exchange_until(double end, const Loop& loop) {
  std::array<std::uint64_t, window> sent{};
  std::array<std::uint64_t, window> received{};
  std::uint64_t count = 0;
  for (; count == 0 || seconds_now() < end; count += window) {
    std::iota(sent.begin(), sent.end(), count + 1);
    std::size_t completed = 0;
    for (std::uint64_t& each : received)
      require(fi_recv(loop.receiver, &each, sizeof each, nullptr, FI_ADDR_UNSPEC, nullptr),
              "fi_recv");
    for (const std::uint64_t& each : sent)
      while (!accepted(fi_send(loop.sender, &each, sizeof each, nullptr, loop.destination, nullptr),
                       "fi_send"))
        completed += loop.queue->poll().size();
    while (completed < 2 * window) completed += loop.queue->poll().size();
    if (received != sent) throw std::runtime_error("wrong payload");
  }
  return count;
}

double million_per_s(const Loops& loops, unsigned first, unsigned count, double seconds) {
  const double start = seconds_now();
  std::vector<std::future<std::uint64_t>> threads;
  for (unsigned index = first; index < first + count; ++index)
    threads.push_back(std::async(std::launch::async, [&, index] {
      pin_thread(index);
      return exchange_until(start + seconds, loops.at(index));
    }));
  std::uint64_t messages = 0;
  for (auto& thread : threads) messages += thread.get();
  return static_cast<double>(messages) / (seconds_now() - start) / 1e6;
}

// The mean over both threads' CPUs, which in a virtual machine often differ in speed.
double million_per_s_alone(const Loops& loops, double seconds) {
  double sum = 0;
  for (unsigned index = 0; index < thread_count; ++index)
    sum += million_per_s(loops, index, 1, seconds / thread_count);
  return sum / thread_count;
}

// One thread and both take turns, since the machine's speed drifts.
void compare(const Options& options, const Loops& loops) {
  constexpr unsigned turns = 5;
  const double seconds = options.seconds / (2 * turns);
  million_per_s(loops, 0, thread_count, options.warm_up_seconds());
  struct Turn {
    double speed_up;
    double alone;
  };
  std::array<Turn, turns> results{};
  for (unsigned turn = 0; turn < turns; ++turn) {
    const double alone = million_per_s_alone(loops, seconds);
    results.at(turn) = {million_per_s(loops, 0, thread_count, seconds) / alone, alone};
  }
  std::ranges::sort(results, {}, &Turn::speed_up);
  const Turn& median = results[turns / 2];
  Record().add("speed_up", median.speed_up).add("million_per_s", median.alone);
  Team::finish();
}

// A queue and two FI_EP_RDM endpoints.
class EndpointPair {
 public:
  explicit EndpointPair(Domain& domain)
      : queue_(domain.open_queue()),
        sender_(domain.open_endpoint(domain.info(), &domain.av()->fid, queue_)),
        receiver_(domain.open_endpoint(domain.info(), &domain.av()->fid, queue_)),
        destination_(domain.insert(name_of(&receiver_->fid))) {}

  Loop loop() { return {&queue_, sender_.get(), receiver_.get(), destination_}; }

 private:
  Queue queue_;
  Owned<fid_ep> sender_;
  Owned<fid_ep> receiver_;
  fi_addr_t destination_;
};

// Context I of each direction reports to queue I.
class ScalableEndpoint {
 public:
  ScalableEndpoint(Domain& domain, std::array<Queue, thread_count>& queues)
      : ep_(opened<fid_ep>("fi_scalable_ep", [&](auto out) {
          return fi_scalable_ep(domain.domain(), domain.info(), out, nullptr);
        })) {
    require(fi_scalable_ep_bind(ep_.get(), &domain.av()->fid, 0), "fi_scalable_ep_bind");
    for (unsigned i = 0; i < thread_count; ++i) {
      const auto index = static_cast<int>(i);
      transmit_.at(i) = opened<fid_ep>("fi_tx_context", [&](auto out) {
        return fi_tx_context(ep_.get(), index, nullptr, out, nullptr);
      });
      receive_.at(i) = opened<fid_ep>("fi_rx_context", [&](auto out) {
        return fi_rx_context(ep_.get(), index, nullptr, out, nullptr);
      });
      enable(transmit(i), queues.at(i), FI_TRANSMIT);
      enable(receive(i), queues.at(i), FI_RECV);
    }
    require(fi_enable(ep_.get()), "fi_enable");
  }

  Name name() const { return name_of(&ep_->fid); }
  fid_ep* transmit(unsigned index) const { return transmit_.at(index).get(); }
  fid_ep* receive(unsigned index) const { return receive_.at(index).get(); }

 private:
  static void enable(fid_ep* context, const Queue& queue, std::uint64_t direction) {
    require(fi_ep_bind(context, queue.fid(), direction), "fi_ep_bind");
    require(fi_enable(context), "fi_enable");
  }

  Owned<fid_ep> ep_;
  std::array<Owned<fid_ep>, thread_count> transmit_;
  std::array<Owned<fid_ep>, thread_count> receive_;
};

// An FI_EP_MSG domain with both ends of a connection.
class ConnectedPair {
 public:
  explicit ConnectedPair(const Options& options)
      : domain_(options, host, {.caps = FI_MSG, .type = FI_EP_MSG, .threading = FI_THREAD_SAFE}),
        ends_(domain_) {
    ends_.connect(ends_.listen());
    while (ends_.established() < 2) ends_.progress();
  }

  Loop loop() { return {&domain_.queue(), ends_.endpoints()[0].get(), ends_.endpoints()[1].get()}; }

 private:
  Domain domain_;
  Connections ends_;
};

}  // namespace

void measure_threads_on_one_domain(const Options& options) {
  Domain domain(options, host, unconnected);
  EndpointPair first(domain);
  EndpointPair second(domain);
  compare(options, {first.loop(), second.loop()});
}

void measure_threads_on_two_domains(const Options& options) {
  Domain first_domain(options, host, unconnected);
  Domain second_domain(options, host, unconnected);
  EndpointPair first(first_domain);
  EndpointPair second(second_domain);
  compare(options, {first.loop(), second.loop()});
}

void measure_threads_on_contexts(const Options& options) {
  Needs needs = unconnected;
  needs.caps |= FI_NAMED_RX_CTX;
  needs.contexts = thread_count;
  Domain domain(options, host, needs);
  std::array<Queue, thread_count> queues{domain.open_queue(), domain.open_queue()};
  const ScalableEndpoint from(domain, queues);
  const ScalableEndpoint to(domain, queues);
  const fi_addr_t address = domain.insert(to.name());
  Loops loops{};
  for (unsigned i = 0; i < thread_count; ++i)
    loops.at(i) = {&queues.at(i), from.transmit(i), to.receive(i),
                   fi_rx_addr(address, static_cast<int>(i), rx_context_bits)};
  compare(options, loops);
}

void measure_threads_on_connections(const Options& options) {
  ConnectedPair first(options);
  ConnectedPair second(options);
  compare(options, {first.loop(), second.loop()});
}

}  // namespace bench
