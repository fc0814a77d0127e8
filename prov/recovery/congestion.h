#pragma once

#include <optional>

#include "base/bytes.h"
#include "base/position.h"
#include "base/time.h"
#include "recovery/round_trip.h"

namespace rdl {

// What one acknowledgement, or one loss timer, says about the path.
struct PathSignal {
  std::size_t delivered = 0;
  std::size_t lost = 0;
  std::optional<Duration> queue_delay;
  bool marked = false;  // By ECN.
  bool false_loss = false;
  Serial echo;
  Serial last_sent;
  std::size_t stride = 0;  // Stream bytes in a full datagram.
};

// How much may be in flight, and when it may leave.
class Congestion {
 public:
  // `remembered` is window() from before an idle time, or zero.
  explicit Congestion(std::size_t remembered);

  std::size_t window() const { return window_; }

  // Bytes that pacing lets go now, and the time at which it lets more go.
  std::size_t paced_allowance(Time now, const RoundTrip& round_trip) const;
  Time release_time() const { return release_; }

  void on_sent(std::size_t bytes, std::size_t in_flight, Time now, const RoundTrip& round_trip);
  void on_signal(const PathSignal& signal, Time now, const RoundTrip& round_trip);

 private:
  void end_round(const PathSignal& signal, const RoundTrip& round_trip);

  std::size_t window_;
  bool slow_start_ = true;
  Time release_{};

  Serial round_end_;
  std::size_t round_delivered_ = 0;
  std::size_t round_lost_ = 0;
  std::size_t round_peak_ = 0;
  Duration round_delay_ = Duration::max();
  bool round_marked_ = false;
};

}  // namespace rdl
