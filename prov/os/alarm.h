#pragma once

#include <sys/timerfd.h>

#include <algorithm>

#include "base/time.h"
#include "os/descriptor.h"

namespace rdl {

// A descriptor that becomes readable at a given time. A thread that sleeps often and only ever
// moves it closer sets the processor's timer seldom, where a time-out would set it twice for each
// sleep. Its owner serialises all calls.
class Alarm {
 public:
  int get() const { return fd_.get(); }
  Time due() const { return due_; }
  void ring_by(Time due) noexcept {
    if (due < due_) set(due);
  }
  // The same, but it is also put off if it has rung, or would ring by `soon`.
  void rearm(Time soon, Time due) noexcept {
    if (due < due_ || (due > due_ && due_ <= soon)) set(due);
  }

  // Also to a later time.
  void set(Time due) noexcept {
    due_ = due;
    // Zero disarms it.
    const Duration at = due == never ? 0ns : std::max(due.time_since_epoch(), 1ns);
    const itimerspec setting{.it_value = {.tv_sec = at / 1s, .tv_nsec = (at % 1s).count()}};
    timerfd_settime(get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  }

 private:
  Descriptor fd_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot open a timer"};
  Time due_ = never;
};

}  // namespace rdl
