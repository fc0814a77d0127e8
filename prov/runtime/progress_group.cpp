#include "runtime/progress_group.h"

#include <exception>
#include <thread>

#include "os/clock.h"
#include "runtime/worker.h"

namespace rdl {
namespace {

// A task's posts may complete at once and set off further tasks, but not without end.
constexpr int settle_passes = 8;
// A thread that has left a blocking call mostly calls again before this.
constexpr Duration sleeper_grace = 1ms;

// A thread that polls several groups must not leave the others to a tick when it sleeps in one.
struct PollHabit {
  const ProgressGroup* last = nullptr;
  bool tends_several = false;  // Since it last slept.
};
constinit thread_local PollHabit poll_habit;

}  // namespace

struct ProgressGroup::Inspection {
  [[gnu::noinline]] void run() noexcept {
    try {
      look();
    } catch (...) {
      failure = std::current_exception();
    }
    is_done = true;
  }

  const std::function<void()>& look;
  std::exception_ptr failure;
  std::atomic<bool> is_done = false;
};

void ProgressGroup::merge(ProgressGroup& other) {
  if (&root() == &other.root()) return;
  const std::lock_guard merging(runtime_.merging());
  ProgressGroup* larger = &root();
  ProgressGroup* smaller = &other.root();
  if (larger == smaller) return;
  if (larger->merged_ < smaller->merged_) std::swap(larger, smaller);
  const std::scoped_lock both(larger->mutex_, smaller->mutex_);
  larger->absorb(*smaller);
}

void ProgressGroup::absorb(ProgressGroup& other) {
  workers_.take_all(other.workers_);
  deferred_.splice(other.deferred_);
  merged_ += other.merged_;
  other.parent_owner_ = shared_from_this();
  other.parent_.store(this, std::memory_order_release);
  other.sleepers_.wake_all();
  if (other.place_ == Runtime::Place::none) return;

  visit_time_ = Time{};
  // A walk through the list that has passed this group must still meet the workers that moved.
  const Runtime::Place former = std::exchange(
      place_, runtime_.relist(std::exchange(other.place_, Runtime::Place::none), *this));
  runtime_.unlist(former);
  other.on_workers_changed();
  on_workers_changed();
}

bool ProgressGroup::try_lock() {
  ProgressGroup& group = root();
  if (!group.mutex_.try_lock()) return false;
  if (group.is_root()) return true;
  group.mutex_.unlock();
  return false;
}

void ProgressGroup::unlock() noexcept {
  ProgressGroup& group = root();
  if (group.tick_missed_.load(std::memory_order_relaxed)) [[unlikely]] {
    group.tick_missed_.store(false, std::memory_order_relaxed);
    group.polled_in_ = Runtime::Epoch::none;
    group.workers_.run_timers(read_clock());
    Inspection* inspection = group.inspection_.exchange(nullptr);
    if (inspection && !runtime_.is_inherited()) inspection->run();
  }
  if (!group.deferred_.empty() || !group.due_.empty()) group.settle();
  if (group.wanted_merges_.empty()) [[likely]] {
    group.mutex_.unlock();
  } else {
    group.unlock_and_merge();
  }
}

void ProgressGroup::unlock_and_merge() noexcept {
  const auto others = std::exchange(wanted_merges_, {});
  mutex_.unlock();
  try {
    for (const auto& each : others) {
      if (const std::shared_ptr<ProgressGroup> other = each.lock()) merge(*other);
    }
  } catch (const std::exception&) {
    return;  // Whoever asked finds them still apart, and asks again.
  }
}

void ProgressGroup::inspect(Time deadline, const std::function<void()>& look) {
  constexpr Duration pause = 200us;
  Inspection inspection{look};
  do {
    if (try_lock()) {
      inspection.run();
      unlock();
      break;
    }
    ProgressGroup& group = root();
    group.inspection_ = &inspection;
    group.on_tick_missed();
    std::this_thread::sleep_for(pause);
    const bool was_taken = group.inspection_.exchange(nullptr) == nullptr;
    while (was_taken && !inspection.is_done) std::this_thread::sleep_for(pause);
  } while (!inspection.is_done && read_clock() < deadline);
  if (inspection.failure) std::rethrow_exception(inspection.failure);
}

void ProgressGroup::settle() noexcept {
  for (int pass = 0; pass < settle_passes && !(deferred_.empty() && due_.empty()); ++pass) {
    if (!deferred_.empty()) {
      List<DeferredTask, DeferredTask> tasks;
      tasks.splice(deferred_);
      while (DeferredTask* task = tasks.pop_front()) task->run();
    }
    while (Worker* worker = due_.front()) {
      worker->flush_if_wanted();
      List<Worker, DueTag>::remove(*worker);
      workers_.update(*worker);
    }
  }
  if (care_ != Care::watches && !sleepers_.has_leader()) return;
  const Time due = deferred_.empty() ? workers_.next_deadline() : read_clock();
  sleepers_.has_leader() ? sleepers_.wake_by(due) : request_visit(std::max(due, Time{1ns}));
}

void ProgressGroup::mark_due(Worker& worker) noexcept { due_.include(worker); }

void ProgressGroup::note_poll() noexcept {
  polled_in_ = runtime_.epoch();
  PollHabit& habit = poll_habit;
  if (habit.last == this) [[likely]]
    return;
  habit.tends_several = habit.last != nullptr;
  habit.last = this;
}

bool ProgressGroup::take_polled() {
  return std::exchange(polled_in_, Runtime::Epoch::none) == runtime_.epoch();
}

void ProgressGroup::poll() noexcept {
  note_poll();
  last_poll_ = read_clock();
  if (last_poll_ >= renews_watchdog_at_) [[unlikely]]
    renew_watchdog(last_poll_);
  workers_.poll(last_poll_, Caller::application);
}

void ProgressGroup::poll_lightly() noexcept {
  note_poll();
  const Time now = read_clock();
  if (now - last_poll_ <= Worker::steady_poll_gap) {
    workers_.flush(now);
    return;
  }
  if (now >= renews_watchdog_at_) renew_watchdog(now);
  workers_.poll(now, Caller::other);
  last_poll_ = read_clock();
}

bool ProgressGroup::sleep(Sleeper& sleeper, Time deadline) {
  settle();
  if (sleeper.is_woken()) return true;
  runtime_.require_progress_thread();
  // Without a descriptor to spare, the progress thread leads.
  const bool can_lead = sleepers_.can_lead();
  if (std::exchange(poll_habit.tends_several, false) || !can_lead) runtime_.hand_over();

  const auto give_up_lock = [this] { mutex_.unlock(); };
  const auto take_lock = [this] { lock(); };
  if (sleepers_.has_leader() || !can_lead)
    return sleepers_.follow(sleeper, deadline, give_up_lock, take_lock) != Sleepers::Cause::signal;

  const Time now = read_clock();
  SleepPlan plan = workers_.plan_sleep();
  plan.until = std::min({plan.until, deadline, deferred_.empty() ? never : now + sleeper_grace});
  if (plan.until <= now) {
    give_up_lock();
    take_lock();
    return true;
  }
  call_off_visit();
  const Sleepers::Cause cause = sleepers_.lead(sleeper, plan, now, give_up_lock, take_lock);
  if (cause == Sleepers::Cause::link && is_root()) workers_.on_wake(read_clock());
  return cause != Sleepers::Cause::signal;
}

void ProgressGroup::nap(Time deadline) noexcept {
  settle();
  const SleepPlan plan = workers_.plan_sleep();
  std::array descriptors{pollfd{.fd = plan.descriptors[0], .events = POLLIN},
                         pollfd{.fd = plan.descriptors[1], .events = POLLIN},
                         pollfd{.fd = plan.descriptors[2], .events = POLLIN}};
  mutex_.unlock();

  wait_until(descriptors, std::min(plan.until, deadline));
  lock();
}

void ProgressGroup::on_sleeper_left() noexcept {
  sleepers_.replace_leader();
  if (sleepers_.has_leader() || workers_.empty()) return;
  if (care_ == Care::none) request_visit(read_clock() + sleeper_grace);
  // The leader alone was told of new deadlines.
  if (care_ == Care::watches) request_visit(std::max(workers_.next_deadline(), Time{1ns}));
}

void ProgressGroup::add(Worker& worker) {
  const bool is_first = workers_.empty();
  if (is_first) place_ = runtime_.list(*this);
  try {
    workers_.add(worker);
  } catch (...) {
    if (is_first) runtime_.unlist(std::exchange(place_, Runtime::Place::none));
    throw;
  }
  on_workers_changed();
}

void ProgressGroup::remove(Worker& worker) noexcept {
  const bool is_inherited = runtime_.is_inherited();
  workers_.remove(worker, is_inherited);
  if (is_inherited) return;
  if (workers_.empty()) runtime_.unlist(std::exchange(place_, Runtime::Place::none));
  on_workers_changed();
}

void ProgressGroup::on_workers_changed() noexcept {
  renews_watchdog_at_ = never;
  sleepers_.interrupt_sleep();
  visit_time_ = Time{};
  care_ == Care::watches ? runtime_.interrupt_sleep() : runtime_.wake_by(Time{});
}

void ProgressGroup::request_visit(Time due) noexcept {
  if (due >= visit_time_.load(std::memory_order_relaxed)) return;
  visit_time_ = due;
  runtime_.wake_by(due);
}

// The thread would find a sleeper, and have woken for nothing. For one that wakes often, ticks are
// cheaper than this.
void ProgressGroup::call_off_visit() noexcept {
  const Time due = visit_time_.load(std::memory_order_relaxed);
  if (care_ != Care::none || due == never || due == Time{} ||
      sleepers_.period() < sleeper_grace / 2)
    return;
  visit_time_ = never;
  runtime_.withdraw_wake(due);
}

// A system call now and then disturbs a polling thread far less than a tick, which takes its
// processor.
void ProgressGroup::renew_watchdog(Time now) noexcept {
  watchdog_->set(now + longest_tick);
  renews_watchdog_at_ = now + longest_tick * 3 / 4;
}

void ProgressGroup::call_back_thread() noexcept {
  watchdog_->ring_by(last_poll_ + sleeper_grace);
  renews_watchdog_at_ = never;
}

ProgressGroup::Visit ProgressGroup::leave_to_application() noexcept {
  care_ = Care::ticks;
  if (!watchdog_ || held_posts_.load(std::memory_order_relaxed) || !deferred_.empty())
    return {care_};
  care_ = Care::trusts;
  renew_watchdog(read_clock());
  return {care_, {-1, watchdog_->get(), -1}};
}

ProgressGroup::Visit ProgressGroup::visit(bool woken, std::shared_ptr<Alarm> watchdog) noexcept {
  watchdog_ = std::move(watchdog);
  renews_watchdog_at_ = never;
  tick_missed_.store(false, std::memory_order_relaxed);
  visit_time_ = never;
  const bool was_watching = std::exchange(care_, Care::none) == Care::watches;
  const bool polled = take_polled();
  if (sleepers_.has_leader()) {
    // One that wakes often would otherwise have to call this thread back each time.
    return polled ? leave_to_application() : Visit{};
  }

  const Time now = read_clock();
  if (woken && !polled) workers_.on_wake(now);
  polled && !was_watching ? workers_.run_timers(now) : workers_.poll(now, Caller::other);
  settle();
  if (polled || !deferred_.empty()) return leave_to_application();
  care_ = Care::watches;
  const SleepPlan plan = workers_.plan_sleep();
  visit_time_ = std::max(plan.until, Time{1ns});
  return {care_, plan.descriptors};
}

}  // namespace rdl
