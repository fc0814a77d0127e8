#include "runtime/progress_thread.h"

#include <pthread.h>

#include <algorithm>
#include <system_error>

#include "os/clock.h"
#include "os/signals_blocked.h"

namespace rdl {
namespace {

using Care = ProgressGroup::Care;

// Each tick may take the processor from a polling thread. So ticks slow down while polling goes on,
// to this share of the time that it has lasted, and then stop.
constexpr int ticks_per_phase = 8;
constexpr Duration longest_tick = ProgressGroup::longest_tick;

Duration shortest_tick(Progress progress) {
  return progress == Progress::automatic ? 100us : 1000us;
}

bool leaves_polling_to_application(Care care) {
  return care == Care::ticks || care == Care::trusts;
}

}  // namespace

ProgressThread::ProgressThread(Runtime& runtime) : runtime_(runtime) {
  descriptors_.reserve(1);
  try {
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error& failure) {
    throw system_failure("cannot start the progress thread", failure.code().value());
  }
}

ProgressThread::~ProgressThread() {
  is_stopping_ = true;
  wake_by(Time{});
  thread_.join();
}

void ProgressThread::wake_by(Time due) noexcept {
  const std::lock_guard lock(alarm_mutex_);
  next_request_ = std::min(next_request_, std::max(due, alarm_.due()));
  alarm_.ring_by(due);
}

void ProgressThread::withdraw_wake(Time due) noexcept {
  const std::lock_guard lock(alarm_mutex_);
  if (alarm_.due() == due) alarm_.set(next_request_);
}

void ProgressThread::interrupt_sleep() noexcept {
  wake_by(Time{});
  const std::lock_guard woken(sleeping_);
}

void ProgressThread::run() noexcept {
  pthread_setname_np(pthread_self(), "ofi_rdl");
  for (;; sleep()) {
    const Time now = read_clock();
    {
      const std::lock_guard lock(alarm_mutex_);
      if (alarm_.due() <= now) alarm_.set(next_request_ = never);
    }
    if (is_stopping_) return;
    take_new_groups();
    const Runtime::Epoch epoch = runtime_.epoch();
    const bool handed_over = std::exchange(epoch_, epoch) != epoch;
    for (Charge& charge : charges_) attend(charge, now, handed_over);
    std::erase_if(charges_, [](const Charge& charge) { return !charge.listed.group; });
  }
}

void ProgressThread::take_new_groups() noexcept {
  lacks_memory_ = false;
  try {
    for (Runtime::Listed next = runtime_.first_after(last_place_); next.group;
         next = runtime_.first_after(last_place_)) {
      if (descriptors_.capacity() < 3 * charges_.size() + 4)
        descriptors_.reserve(6 * charges_.size() + 4);
      charges_.push_back({.listed = next});
      last_place_ = next.place;
    }
  } catch (const std::bad_alloc&) {
    lacks_memory_ = true;
  }
}

void ProgressThread::attend(Charge& charge, Time now, bool handed_over) noexcept {
  const std::shared_ptr<ProgressGroup>& group = charge.listed.group;
  const bool was_ticking = charge.visit.care == Care::ticks;
  if (std::exchange(charge.is_ready, false) || group->visit_time() <= now ||
      (handed_over && leaves_polling_to_application(charge.visit.care))) {
    group->lock();
  } else if (charge.next_tick > now) {
    return;
  } else if (!group->try_lock()) {
    group->on_tick_missed();
    plan_tick(charge, now);
    return;
  }
  const bool is_listed = group->place() == charge.listed.place;
  const bool steady = was_ticking && now - charge.steady_since >= ticks_per_phase * longest_tick;
  if (charge.visit.care == Care::trusts) is_watchdog_lent_ = false;
  if (is_listed) {
    charge.visit = group->visit(std::exchange(charge.has_arrivals, false),
                                steady && !is_watchdog_lent_ ? watchdog_ : nullptr);
    is_watchdog_lent_ |= charge.visit.care == Care::trusts;
  }
  group->unlock();
  if (!was_ticking) charge.steady_since = now;
  is_listed ? plan_tick(charge, now) : charge.listed.group.reset();
}

void ProgressThread::plan_tick(Charge& charge, Time now) const noexcept {
  if (charge.listed.group->take_held_posts()) charge.steady_since = now;
  const Duration tick = std::clamp((now - charge.steady_since) / ticks_per_phase,
                                   shortest_tick(runtime_.progress()), longest_tick);
  charge.next_tick = charge.visit.care == Care::ticks ? now + tick : never;
}

void ProgressThread::sleep() noexcept {
  const std::lock_guard asleep(sleeping_);
  Time until = lacks_memory_ ? read_clock() + longest_tick : never;
  bool ticks = false;
  descriptors_.assign(1, {.fd = alarm_.get(), .events = POLLIN});
  for (Charge& charge : charges_) {
    const Time visit_time = charge.listed.group->visit_time();
    if (visit_time == Time{}) charge.visit.descriptors = SleepPlan::none;
    for (const int fd : charge.visit.descriptors) {
      if (fd >= 0) descriptors_.push_back({.fd = fd, .events = POLLIN});
    }
    until = std::min({until, visit_time, charge.next_tick});
    ticks |= leaves_polling_to_application(charge.visit.care);
  }
  // A hand-over that read the old value has not rung the alarm.
  is_ticking_ = ticks;
  if (ticks && runtime_.epoch() != epoch_) until = {};

  wait_until(descriptors_, until);
  auto result = descriptors_.begin() + 1;
  for (Charge& charge : charges_) {
    const auto [link, room, local] = charge.visit.descriptors;
    charge.has_arrivals = link >= 0 && (result++)->revents != 0;
    charge.is_ready = (room >= 0 && (result++)->revents != 0) || charge.has_arrivals;
    charge.is_ready |= local >= 0 && (result++)->revents != 0;
  }
}

}  // namespace rdl
