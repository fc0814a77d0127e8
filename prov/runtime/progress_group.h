#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/runtime.h"
#include "runtime/sleepers.h"
#include "runtime/worker_set.h"

namespace rdl {

struct DueTag;

// Work that a completion sets off, and that must wait until the core has returned.
class DeferredTask : public ListHook<DeferredTask> {
 public:
  // Called with the lock held. It may post, and may defer itself again for the next unlock.
  virtual void run() noexcept = 0;

 protected:
  ~DeferredTask() = default;
};

// Endpoints, queues and counters that are bound together, directly or not. They share one lock, and
// a poll of one is a poll of all. Each object starts with a group of its own, and binding merges
// two for good, as in a union-find forest. So threads that bind nothing in common never wait for
// each other.
//
// Only a root has workers. The methods from workers() on are for a root, and need the lock.
class ProgressGroup : public std::enable_shared_from_this<ProgressGroup> {
 public:
  // How the progress thread attends to a group.
  enum class Care : std::uint8_t {
    ticks,    // The application polls, and the thread checks now and then that it still does.
    trusts,   // It has long done so, and now keeps putting off an alarm that would call the thread.
    watches,  // The thread sleeps on the links and timers.
    none,     // A sleeper does that, or there are no workers.
  };
  struct Visit {
    Care care = Care::none;
    SleepPlan::Descriptors descriptors = SleepPlan::none;
  };

  // The longest that the thread leaves a polled group alone.
  static constexpr Duration longest_tick = 4ms;

  explicit ProgressGroup(Runtime& runtime) : runtime_(runtime) {}

  Runtime& runtime() const { return runtime_; }
  // It stays the same while the lock is held.
  ProgressGroup& root() {
    ProgressGroup* group = this;
    while (ProgressGroup* next = group->parent_.load(std::memory_order_acquire)) group = next;
    return *group;
  }
  // Without any group's lock. Throws Failure, and has then changed nothing.
  void merge(ProgressGroup& other);

  // unlock() first runs deferred tasks, sends what the calls under the lock have made ready, and
  // tells whoever sleeps for the group of earlier deadlines.
  void lock() {
    for (;;) {
      ProgressGroup& group = root();
      group.mutex_.lock();
      if (group.is_root()) [[likely]]
        return;
      group.mutex_.unlock();
    }
  }
  bool try_lock();
  void unlock() noexcept;

  // For the monitor, without the lock. Runs `look` under it, unless that is not possible by the
  // deadline, and throws what that throws. A polling thread leaves the lock free too seldom for a
  // waiter, so the lock's holder may be the one that runs it.
  void inspect(Time deadline, const std::function<void()>& look);

  // For the progress thread, without the lock.
  // Zero if the descriptors of its last visit must not be used again.
  Time visit_time() const { return visit_time_; }
  // Leaves a tick to the lock's holder. Waiting for the lock would cost a busy application two
  // context switches.
  void on_tick_missed() { tick_missed_.store(true, std::memory_order_relaxed); }
  // Whether posts were held back since the last call.
  bool take_held_posts() { return held_posts_.exchange(false, std::memory_order_relaxed); }

  const List<Worker, WorkerSet>& workers() const { return workers_.all(); }
  // Receives, runs timers and sends. Never blocks.
  void poll() noexcept;
  // For a caller that already has completions to hand out: sends what waits, and receives only if
  // the last poll was a while ago.
  void poll_lightly() noexcept;
  void defer(DeferredTask& task) noexcept { deferred_.include(task); }
  // The next unlock() tries to merge with them. A later call takes this one's place.
  void merge_after_unlock(std::vector<std::weak_ptr<ProgressGroup>> others) noexcept {
    wanted_merges_ = std::move(others);
  }

  // These two give up the lock meanwhile, so the group may be no root afterwards.
  // Returns when it is worth polling again, or by the deadline. False if a signal handler ran.
  // Throws Failure.
  bool sleep(Sleeper& sleeper, Time deadline);
  // The same for a closing endpoint, which cannot fail, and counts as polling.
  void nap(Time deadline) noexcept;
  // Before a blocking call returns.
  void on_sleeper_left() noexcept;

  // For workers.
  // Throws Failure.
  void add(Worker& worker);
  // Returns once no sleeping thread uses its link, so that closing it frees its port.
  void remove(Worker& worker) noexcept;
  void note_poll() noexcept;
  void note_held_post() noexcept {
    held_posts_.store(true, std::memory_order_relaxed);
    if (renews_watchdog_at_ != never) [[unlikely]]
      call_back_thread();
  }
  // Whether each use of a worker calls for mark_due().
  bool tracks_deadlines() const {
    return care_ == Care::watches || sleepers_.has_leader() || workers_.has_several();
  }
  // It needs a flush, or has an earlier deadline, by the next unlock().
  void mark_due(Worker& worker) noexcept;

  // For the progress thread.
  Runtime::Place place() const { return place_; }
  // `woken` says that the first descriptor of its last visit ended the thread's sleep. With a
  // `watchdog`, the group may keep putting that off until the next visit, in place of being ticked.
  Visit visit(bool woken, std::shared_ptr<Alarm> watchdog) noexcept;

 private:
  struct Inspection;

  bool is_root() const { return parent_.load(std::memory_order_relaxed) == nullptr; }
  void absorb(ProgressGroup& other);
  void settle() noexcept;
  void unlock_and_merge() noexcept;
  void request_visit(Time due) noexcept;
  void call_off_visit() noexcept;
  void on_workers_changed() noexcept;
  bool take_polled();
  Visit leave_to_application() noexcept;
  void renew_watchdog(Time now) noexcept;
  void call_back_thread() noexcept;

  Runtime& runtime_;
  std::atomic<ProgressGroup*> parent_ = nullptr;
  std::shared_ptr<ProgressGroup> parent_owner_;
  std::size_t merged_ = 1;  // Groups in this tree.
  std::mutex mutex_;

  WorkerSet workers_;
  List<Worker, DueTag> due_;
  List<DeferredTask, DeferredTask> deferred_;
  std::vector<std::weak_ptr<ProgressGroup>> wanted_merges_;
  Sleepers sleepers_;
  Time last_poll_{};

  Runtime::Place place_ = Runtime::Place::none;
  Runtime::Epoch polled_in_ = Runtime::Epoch::none;  // Since the progress thread last looked.
  Care care_ = Care::none;
  std::shared_ptr<Alarm> watchdog_;
  Time renews_watchdog_at_ = never;
  std::atomic<Time> visit_time_ = never;
  std::atomic<bool> tick_missed_ = false;
  std::atomic<bool> held_posts_ = false;
  std::atomic<Inspection*> inspection_ = nullptr;  // Taken up with a missed tick.
};

// An object's share in its group, which follows merges. `->` gives the root.
class GroupRef {
 public:
  explicit GroupRef(Runtime& runtime) : group_(std::make_shared<ProgressGroup>(runtime)) {}
  explicit GroupRef(std::shared_ptr<ProgressGroup> group) : group_(std::move(group)) {}

  void lock() const { group_->lock(); }
  void unlock() const noexcept { group_->unlock(); }
  ProgressGroup* operator->() const { return &group_->root(); }
  void merge(const GroupRef& other) const { group_->merge(*other.group_); }
  // The answer holds while the lock of either is held.
  bool is_merged_with(const GroupRef& other) const {
    return &group_->root() == &other.group_->root();
  }
  std::weak_ptr<ProgressGroup> weak() const { return group_; }

 private:
  std::shared_ptr<ProgressGroup> group_;
};

}  // namespace rdl
