#pragma once

#include "bench/measure/endpoint.h"
#include "bench/measure/round_trips.h"

namespace bench {

// Ranks 0 and 1 return a tagged message to each other. A receive is posted before each send.
class PingPong {
 public:
  PingPong(const Options& options, Team& team, Endpoint& endpoint);

  // Both ranks call this. Rank 0 runs `script`, which makes trips, while rank 1 answers them.
  template <typename Script>
  void play(std::size_t size, Script script) {
    size_ = size;
    if (!team_.leads()) {
      answer();
      return;
    }
    script();
    stop();
  }

  void trip();

  // The median one-way time on rank 0.
  double median_us();

  // A send whose completion this object will collect.
  void send(Bytes bytes, std::uint64_t tag);
  void finish_sends();

 private:
  void answer();
  void stop();
  void send_payload();
  void await_payload();
  void poll();

  const Options& options_;
  Team& team_;
  Endpoint& endpoint_;
  Buffers buffers_;
  std::size_t size_ = 0;
  std::uint64_t trips_ = 0;
  std::size_t sends_pending_ = 0;
  bool arrived_ = false;
};

}  // namespace bench
