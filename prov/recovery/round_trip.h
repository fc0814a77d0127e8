#pragma once

#include <algorithm>

#include "base/time.h"

namespace rdl {

// Round-trip estimates, after RFC 9002, section 5.
class RoundTrip {
 public:
  bool measured() const { return smoothed_ > Kept::zero(); }
  Duration smoothed() const { return measured() ? Duration(smoothed_) : first_guess; }
  Duration least() const {
    return measured() ? Duration(std::min(least_, least_before_)) : first_guess;
  }

  // `held` is how much of `elapsed` the datagram and its answer may have waited in the two hosts.
  // Gives the time that they waited in the network's queues.
  Duration add_sample(Duration elapsed, Duration held, Time now) {
    elapsed = std::max(elapsed, 1ns);
    if (now - period_start_ > least_period) {
      least_before_ = least_;
      least_ = Kept::max();
      period_start_ = now;
    }
    least_ = std::min(least_, kept(elapsed));
    const Duration floor = std::min(least_, least_before_);
    const Duration sample = std::max(elapsed - held, floor);
    // A host that was stopped in its sleep cannot tell for how long, and the sample then holds
    // that pause. So an estimate rises only in steps, and starts over if it proves far too long.
    if (measured() && smoothed_ < outlier(sample)) {
      const Duration step = std::min(sample, outlier(smoothed_));
      variation_ = kept(variation_ + (std::chrono::abs(smoothed_ - step) - variation_) / 4);
      smoothed_ = kept(smoothed_ + (step - smoothed_) / 8);
    } else {
      smoothed_ = kept(std::max(elapsed - held, 1us + 0ns));
      variation_ = smoothed_ / 2;
    }
    return sample - floor;
  }

  // Silence for this long calls for a probe.
  Duration probe_period() const {
    return std::min(smoothed() + 4 * Duration(variation_) + answer_allowance, longest_period);
  }

 private:
  // Every idle peer has these, so they are small, and stop at four seconds.
  using Kept = std::chrono::duration<std::uint32_t, Duration::period>;

  static Kept kept(Duration span) { return std::min<Duration>(span, Kept::max()); }
  static Duration outlier(Duration usual) { return 8 * usual + 5ms; }

  static constexpr Duration longest_period = 500ms;
  static constexpr Duration first_guess = 500us;
  // The peer's acknowledgement delay, and as much again for its polling.
  static constexpr Duration answer_allowance = 100us;
  // A longer route shows in least() after two of these.
  static constexpr Duration least_period = 10s;

  Kept smoothed_{};
  Kept variation_{};
  Kept least_ = Kept::max();
  Kept least_before_ = Kept::max();
  Time period_start_{};
};

}  // namespace rdl
