#pragma once

#include <mutex>
#include <optional>

#include "base/list.h"
#include "os/alarm.h"
#include "os/wakeup.h"
#include "runtime/worker_set.h"

namespace rdl {

class Sleepers;

// An application's thread in a blocking call. Needs its group's lock.
class Sleeper : public ListHook<Sleeper>, public ListHook<Sleepers> {
 public:
  // Ends its sleep, or else prevents the next one.
  void wake() noexcept {
    if (std::exchange(is_woken_, true)) return;
    alarm_ ? alarm_->ring_by(Time{}) : wakeup_.notify();
  }
  bool is_woken() const { return is_woken_; }
  // It has looked for its event in vain, under the present hold of the lock.
  void reset() { is_woken_ = false; }

 private:
  friend class Sleepers;

  Alarm* alarm_ = nullptr;  // While it leads.
  Wakeup wakeup_;
  bool is_woken_ = false;
};

// The threads that sleep in one group. One of them, the leader, sleeps on the links themselves, so
// that a datagram wakes just the thread that reads it. The others follow on a futex.
class Sleepers {
 public:
  enum class Cause : std::uint8_t { link, signal, other };

  bool has_leader() const { return leader_ != nullptr; }
  // The usual time from one of the leader's sleeps to the next.
  Duration period() const { return period_; }

  // Opens the alarm, which lead() needs.
  bool can_lead() noexcept;

  // Both call `unlock`, sleep, and call `lock`.
  template <typename Unlock, typename Lock>
  Cause lead(Sleeper& sleeper, const SleepPlan& plan, Time now, Unlock unlock, Lock lock) {
    period_ += (std::min(now - std::exchange(last_sleep_, now), longest_period) - period_) / 4;
    // Waking for a time that no longer matters costs far more than moving it.
    alarm_->rearm(now + 2 * period_, plan.until);
    leader_ = &sleeper;
    sleeper.alarm_ = &*alarm_;
    descriptors_in_use_.lock();
    unlock();
    const Cause cause = sleep_on(plan);
    descriptors_in_use_.unlock();
    lock();
    sleeper.alarm_ = nullptr;
    leader_ = nullptr;
    return cause;
  }
  template <typename Unlock, typename Lock>
  Cause follow(Sleeper& sleeper, Time deadline, Unlock unlock, Lock lock) {
    followers_.push_back(sleeper);
    const Wakeup::Generation generation = sleeper.wakeup_.arm();
    unlock();
    const bool undisturbed = sleeper.wakeup_.sleep(generation, deadline);
    lock();
    List<Sleeper, Sleepers>::remove(sleeper);
    return undisturbed ? Cause::other : Cause::signal;
  }

  // Has the leader poll by then.
  void wake_by(Time due) noexcept {
    if (leader_) alarm_->ring_by(due);
  }
  // Returns once the leader has left the sleep that it may be in.
  void interrupt_sleep() noexcept;
  // After a sleeper has left its call.
  void replace_leader() noexcept;
  void wake_all() noexcept;

 private:
  static constexpr Duration longest_period = 10ms;

  Cause sleep_on(const SleepPlan& plan) const noexcept;

  Sleeper* leader_ = nullptr;
  List<Sleeper, Sleepers> followers_;
  std::optional<Alarm> alarm_;
  Time last_sleep_{};
  Duration period_{};
  std::mutex descriptors_in_use_;
};

}  // namespace rdl
