#pragma once

#include <algorithm>

#include "base/time.h"
#include "recovery/host_delay.h"

namespace rdl {

// A datagram came between these two times.
struct Reception {
  Time earliest;
  Time read;
};

// The time, and how far behind it this host is in reading its link.
class LinkTimes {
 public:
  explicit LinkTimes(Duration least_ack_delay)
      : least_ack_delay_(least_ack_delay), ack_delay_(least_ack_delay) {}

  Time now() const { return now_; }
  // Of whatever is read from the link now.
  Reception reception() const { return {unread_since_, now_}; }
  // Timers that judge silence run only up to here, so that unread answers count.
  Time settled() const { return settled_; }
  // How long an acknowledgement may wait for data to ride on. A slow host takes longer to reply.
  Duration ack_delay() const { return ack_delay_; }
  // Whether the link has not run empty for so long that it is worth asking it for arrival times.
  bool is_saturated(Time now) const {
    return busy_since_ < now - longest_backlog && unread_since_ < now - arrival_precision;
  }

  // Whether its threads have lately slept on the link.
  bool sleeps() const { return now_ - last_wake_ < wake_memory; }

  void on_wake(Time time) {
    last_wake_ = time;
    on_unread_since(time);
  }
  void set_now(Time now) { now_ = std::max(now_, now); }
  void on_unread_since(Time time) { unread_since_ = std::max(unread_since_, time); }
  void on_link_empty() { on_link_empty_at(now_); }
  void on_link_empty_at(Time time) {
    set_now(time);
    on_unread_since(time);
    settled_ = std::max(settled_, time);
    busy_since_ = never;
  }
  void on_batch_read() {
    if (busy_since_ == never) {
      busy_since_ = now_;
      host_delay_.add_sample(now_ - unread_since_);
      ack_delay_ = std::clamp(8 * host_delay_.typical(), least_ack_delay_, 20 * least_ack_delay_);
    } else if (now_ - busy_since_ > longest_backlog) {
      settled_ = now_ - longest_backlog;
    }
  }

 private:
  // A link that never runs empty must not put off all timers for ever.
  static constexpr Duration longest_backlog = 2ms;
  static constexpr Duration wake_memory = 20ms;
  // Less would cost a saturated link a system call for each batch.
  static constexpr Duration arrival_precision = 100us;

  Time now_{};
  Time unread_since_{};
  Time settled_{};
  Time last_wake_{};
  Time busy_since_ = never;  // Since when the link has had something at each look.
  HostDelay host_delay_;
  Duration least_ack_delay_;
  Duration ack_delay_;
};

}  // namespace rdl
