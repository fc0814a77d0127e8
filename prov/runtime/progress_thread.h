#pragma once

#include <poll.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "os/alarm.h"
#include "runtime/progress_group.h"

namespace rdl {

// The thread that acknowledges and resends while the application does something else.
//
// While the application polls a group, this thread only checks on it once a tick. Once it does not,
// the thread watches that group's links and timers. With no group polled, it sleeps until needed.
// Any thread may call its methods.
class ProgressThread {
 public:
  // Throws Failure.
  explicit ProgressThread(Runtime& runtime);
  ~ProgressThread();

  bool is_ticking() const { return is_ticking_; }
  // As in Runtime.
  void wake_by(Time due) noexcept;
  void withdraw_wake(Time due) noexcept;
  void interrupt_sleep() noexcept;

 private:
  // What the thread remembers of a group.
  struct Charge {
    Runtime::Listed listed;
    ProgressGroup::Visit visit;
    bool is_ready = true;  // A descriptor is, or the group is new.
    bool has_arrivals = false;
    Time steady_since{};  // Since then it was polled, and held no post back.
    Time next_tick = never;
  };

  void run() noexcept;
  void take_new_groups() noexcept;
  void attend(Charge& charge, Time now, bool handed_over) noexcept;
  void plan_tick(Charge& charge, Time now) const noexcept;
  void sleep() noexcept;

  Runtime& runtime_;
  std::vector<Charge> charges_;
  std::vector<pollfd> descriptors_;
  Runtime::Place last_place_ = Runtime::Place::none;
  Runtime::Epoch epoch_ = Runtime::Epoch::none;
  bool lacks_memory_ = false;
  // Lent to one group at a time. One for each would double the descriptors of a large program.
  std::shared_ptr<Alarm> watchdog_ = std::make_shared<Alarm>();
  bool is_watchdog_lent_ = false;

  std::mutex alarm_mutex_;
  Alarm alarm_;
  Time next_request_ = never;  // No later than any but the one that the alarm is set for.
  std::mutex sleeping_;        // Held while the groups' descriptors are in use.
  std::atomic<bool> is_ticking_ = true;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace rdl
