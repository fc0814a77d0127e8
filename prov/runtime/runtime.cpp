#include "runtime/runtime.h"

#include <unistd.h>

#include <thread>

#include "os/clock.h"
#include "runtime/monitor.h"
#include "runtime/progress_group.h"
#include "runtime/progress_thread.h"
#include "runtime/worker.h"

namespace rdl {
namespace {

struct Registry {
  std::mutex mutex;
  List<Runtime, Runtime> runtimes;
  std::weak_ptr<Runtime> for_connections;
};

// Never destroyed: libfabric's cleanup runs after static destructors.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

// exit() may have been called from a signal handler, by the very thread that holds the lock.
template <typename Lockable>
bool lock_soon(Lockable& lockable) {
  for (int attempt = 0; attempt < 2000; ++attempt) {
    if (lockable.try_lock()) return true;
    std::this_thread::sleep_for(100us);
  }
  return false;
}

}  // namespace

Runtime::Runtime(Progress progress) : progress_(progress), process_(getpid()) {
  const std::lock_guard lock(registry().mutex);
  registry().runtimes.push_back(*this);
}

Runtime::~Runtime() {
  {
    const std::lock_guard lock(registry().mutex);
    List<Runtime, Runtime>::remove(*this);
  }
  // A forked child has no thread to join.
  if (is_inherited()) std::ignore = progress_thread_.release();
  stop_progress_thread();
}

bool Runtime::is_inherited() const { return process_ != getpid(); }

std::shared_ptr<Runtime> Runtime::for_connections() {
  // Made outside the registry's lock, which a runtime takes to come and to go.
  auto fresh = std::make_shared<Runtime>(Progress::manual);
  std::shared_ptr<Runtime> shared;
  const std::lock_guard lock(registry().mutex);
  shared = registry().for_connections.lock();
  if (shared && !shared->is_inherited()) return shared;
  registry().for_connections = fresh;
  return fresh;
}

void Runtime::stop_all() noexcept {
  if (!lock_soon(registry().mutex)) return;
  const std::lock_guard lock(registry().mutex, std::adopt_lock);
  const List<Runtime, Runtime>& runtimes = registry().runtimes;
  for (Runtime& runtime : runtimes) runtime.on_exit();
  // All workers linger together, so that each silent peer does not add a wait of its own.
  for (const Time start = read_clock();; std::this_thread::sleep_for(100us)) {
    bool busy = false;
    for (Runtime& runtime : runtimes) busy |= runtime.linger_at_exit(start);
    if (!busy) break;
  }
  for (Runtime& runtime : runtimes) {
    if (runtime.exited_) runtime.stop_progress_thread();
  }
}

void Runtime::on_exit() noexcept {
  if (is_inherited() || !lock_soon(mutex_)) return;
  mutex_.unlock();
  exited_ = true;
  for_each_group([&](ProgressGroup& group) {
    if (!lock_soon(group)) {
      exited_ = false;
      return;
    }
    const std::lock_guard lock(group, std::adopt_lock);
    for (Worker& worker : group.root().workers()) worker.on_exit();
  });
}

bool Runtime::linger_at_exit(Time start) noexcept {
  if (!exited_) return false;
  bool busy = false;
  for_each_group([&](ProgressGroup& group) {
    const std::lock_guard lock(group);
    for (Worker& worker : group.root().workers()) busy |= worker.linger_at_exit(start);
  });
  return busy;
}

void Runtime::stop_progress_thread() noexcept {
  std::unique_ptr<ProgressThread> stopped;
  if (is_inherited()) return;
  const std::lock_guard lock(mutex_);
  stopped = std::move(progress_thread_);
}

void Runtime::require_progress_thread() {
  if (has_progress_thread()) return;
  const std::lock_guard lock(mutex_);
  if (has_progress_thread()) return;
  progress_thread_ = std::make_unique<ProgressThread>(*this);
  has_thread_ = true;
  if (monitor_) attend_monitor();
}

Monitor& Runtime::monitor() {
  const std::lock_guard lock(mutex_);
  if (!monitor_) {
    monitor_ = Monitor::of_process();
    attend_monitor();
  }
  return *monitor_;
}

void Runtime::attend_monitor() noexcept {
  answers_monitor_ = !has_progress_thread() || !monitor_->start_thread();
}

void Runtime::answer_monitor_if_asked() noexcept { monitor_->answer_if_asked(); }

void Runtime::hand_over() noexcept {
  ++epoch_;
  const std::lock_guard lock(mutex_);
  if (progress_thread_ && progress_thread_->is_ticking()) progress_thread_->wake_by(Time{});
}

Runtime::Listed Runtime::first_after(Place place) {
  const std::lock_guard lock(mutex_);
  const auto found = groups_.upper_bound(place);
  return found == groups_.end() ? Listed{} : Listed{found->first, found->second};
}

void Runtime::poll_groups(const GroupRef& own) noexcept {
  for_each_group([&](ProgressGroup& group) {
    if (&group.root() == own.operator->()) return;
    const std::unique_lock lock(group, std::try_to_lock);
    if (lock) group.root().poll();
  });
}

Runtime::Place Runtime::list(ProgressGroup& group) {
  const std::lock_guard lock(mutex_);
  return groups_.emplace(Place{++last_place_}, group.shared_from_this()).first->first;
}

Runtime::Place Runtime::relist(Place place, ProgressGroup& group) noexcept {
  const std::lock_guard lock(mutex_);
  auto entry = groups_.extract(place);
  entry.key() = Place{++last_place_};
  entry.mapped() = group.weak_from_this().lock();
  return groups_.insert(std::move(entry)).position->first;
}

void Runtime::unlist(Place place) noexcept {
  const std::lock_guard lock(mutex_);
  groups_.erase(place);
}

void Runtime::wake_by(Time due) noexcept {
  const std::lock_guard lock(mutex_);
  if (progress_thread_) progress_thread_->wake_by(due);
}

void Runtime::withdraw_wake(Time due) noexcept {
  const std::lock_guard lock(mutex_);
  if (progress_thread_) progress_thread_->withdraw_wake(due);
}

void Runtime::interrupt_sleep() noexcept {
  const std::lock_guard lock(mutex_);
  if (progress_thread_) progress_thread_->interrupt_sleep();
}

}  // namespace rdl
