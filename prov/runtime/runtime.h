#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "base/list.h"
#include "base/time.h"

namespace rdl {

class GroupRef;
class Monitor;
class ProgressGroup;
class ProgressThread;

enum class Progress : std::uint8_t {
  unaided,    // No progress thread, until something needs to sleep.
  manual,     // The progress thread stands in when the application stops polling.
  automatic,  // The same, but it steps in sooner.
};

// A domain's progress thread, and the list of its groups that have workers. Its methods take the
// locks that they need.
class Runtime : public ListHook<Runtime> {
 public:
  // Rises with each entry in the list.
  enum class Place : std::uint64_t { none = 0 };
  struct Listed {
    Place place = Place::none;
    std::shared_ptr<ProgressGroup> group;
  };
  // Counts calls of hand_over(). A group counts as polled only if that was in the present one.
  enum class Epoch : std::uint64_t { none = 0 };

  explicit Runtime(Progress progress);
  // After its workers are gone.
  ~Runtime();

  // The one runtime of all connected and passive endpoints: a listener's link serves endpoints of
  // any domain.
  static std::shared_ptr<Runtime> for_connections();
  // For libfabric's cleanup: stops every progress thread, and delivers what endpoints that were
  // left open still owe. Does nothing in a forked child.
  static void stop_all() noexcept;

  Progress progress() const { return progress_; }
  // For a runtime that domains share, once one of them asks for it.
  void make_automatic() { progress_ = Progress::automatic; }
  bool is_inherited() const;  // Through a fork.
  bool has_progress_thread() const { return has_thread_.load(std::memory_order_acquire); }
  // Starts it even under Progress::unaided. Throws Failure.
  void require_progress_thread();
  // The application is about to sleep, so the progress thread takes over now, not at its next tick.
  void hand_over() noexcept;
  Epoch epoch() const { return Epoch{epoch_.load()}; }

  // The process's, which has a thread if this runtime has one. Throws Failure.
  Monitor& monitor();
  // Without that thread, the program's own polls answer rdl-stat. The caller holds no group's lock.
  void answer_monitor() noexcept {
    if (answers_monitor_.load(std::memory_order_acquire)) [[unlikely]]
      answer_monitor_if_asked();
  }

  // Meets every worker's group, also while groups merge. It holds no group's lock.
  template <typename Visitor>
  void for_each_group(Visitor visit) {
    for (Listed next = first_after(Place::none); next.group; next = first_after(next.place))
      visit(*next.group);
  }
  // Its group is null if there is none.
  Listed first_after(Place place);
  // Polls each other group whose lock is free. The caller holds the lock of `own`.
  void poll_groups(const GroupRef& own) noexcept;

  // For groups.
  // Whoever holds two groups' locks holds this one first.
  std::mutex& merging() { return merging_; }
  Place list(ProgressGroup& group);
  // Gives that entry to `group`, at the end of the list.
  Place relist(Place place, ProgressGroup& group) noexcept;
  void unlist(Place place) noexcept;
  // The progress thread looks at the groups' visit times by then.
  void wake_by(Time due) noexcept;
  // Takes that back. The thread may still wake then.
  void withdraw_wake(Time due) noexcept;
  // Returns once that thread has left the sleep that it may be in.
  void interrupt_sleep() noexcept;

 private:
  void on_exit() noexcept;
  bool linger_at_exit(Time start) noexcept;
  void stop_progress_thread() noexcept;
  void attend_monitor() noexcept;
  void answer_monitor_if_asked() noexcept;

  std::atomic<Progress> progress_;
  const int process_;
  std::atomic<std::uint64_t> epoch_ = 1;
  std::atomic<bool> has_thread_ = false;
  std::atomic<bool> answers_monitor_ = false;
  bool exited_ = false;
  std::mutex merging_;
  std::mutex mutex_;  // Guards the rest.
  std::uint64_t last_place_ = 0;
  std::map<Place, std::shared_ptr<ProgressGroup>> groups_;
  std::unique_ptr<ProgressThread> progress_thread_;
  std::shared_ptr<Monitor> monitor_;  // Set once.
};

}  // namespace rdl
