#pragma once

#include <algorithm>
#include <limits>

#include "base/time.h"

namespace rdl {

// Spreads a window over its round trip, so that no burst overflows a short queue.
class Pacer {
 public:
  // Lets `bytes` go in each `period`.
  void set_rate(std::size_t bytes, Duration period) {
    nanoseconds_per_byte_ = static_cast<double>(period.count()) / static_cast<double>(bytes);
    quantum_ = bytes / static_cast<std::size_t>(std::max<Duration::rep>(period / quantum_time, 16));
    slack_ = std::min(period / 8, most_slack);
  }

  void stop() { *this = {}; }

  // The most that one send call should take.
  std::size_t quantum() const { return quantum_; }
  Time release_time() const { return release_; }

  void on_sent(std::size_t bytes, Time now) {
    if (nanoseconds_per_byte_ == 0) return;
    const double cost = static_cast<double>(bytes) * nanoseconds_per_byte_;
    release_ = std::max(release_, now - slack_) + Duration(static_cast<Duration::rep>(cost));
  }

 private:
  static constexpr Duration quantum_time = 100us;
  // A late timer is made up for, up to a tick of the helper thread.
  static constexpr Duration most_slack = 1ms;

  double nanoseconds_per_byte_ = 0;
  std::size_t quantum_ = std::numeric_limits<std::size_t>::max();
  Duration slack_{};
  Time release_{};
};

}  // namespace rdl
