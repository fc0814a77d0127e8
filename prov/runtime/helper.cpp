#include "runtime/helper.h"

#include "link/signals_blocked.h"
#include "runtime/clock.h"
#include "runtime/port.h"

namespace rdl {

Helper::Helper(Runtime& runtime, Duration tick) : runtime_(runtime), tick_(tick) {
  descriptors_.push_back({.fd = kicked_.get(), .events = POLLIN});
  try {
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error& failure) {
    throw system_failure("cannot start the helper thread", failure.code().value());
  }
}

Helper::~Helper() {
  {
    const std::lock_guard lock(runtime_.mutex_);
    stopping_ = true;
    kicked_.raise();
  }
  thread_.join();
}

void Helper::kick() noexcept {
  if (std::exchange(wakes_at_, Time::min()) != Time::min()) kicked_.raise();
}

void Helper::release_descriptors() noexcept {
  kick();
  const std::lock_guard woken(sleeping_);
}

void Helper::run() noexcept {
  pthread_setname_np(pthread_self(), "ofi_rdl");
  runtime_.mutex_.lock();
  while (!stopping_) {
    wakes_at_ = Time::min();
    if (descriptors_.front().revents != 0) kicked_.clear();
    tick_missed_.store(false, std::memory_order_relaxed);
    serve_ports();
    runtime_.settle();
    plan_sleep();
    sleep();
  }
  runtime_.mutex_.unlock();
}

void Helper::serve_ports() noexcept {
  const Time now = read_clock();
  for (Port& port : runtime_.ports_) {
    if (port.watched_at_ == 0) {
      port.look_in();
    } else if (descriptors_[port.watched_at_].revents != 0) {
      port.progress_after_sleep();
    } else if (port.next_deadline() <= now || !port.link_armed_) {
      port.progress(read_clock());
    }
  }
}

void Helper::tick_for_helper() noexcept {
  tick_missed_.store(false, std::memory_order_relaxed);
  for (Port& port : runtime_.ports_) {
    if (port.watched_at_ != 0) continue;
    port.look_in();
    port.polled_ = false;
  }
}

bool Helper::watch(Port& port) noexcept {
  try {
    descriptors_.push_back({.fd = port.link_->wait_descriptor(), .events = POLLIN});
  } catch (const std::bad_alloc&) {
    return false;
  }
  port.watched_at_ = descriptors_.size() - 1;
  port.link_armed_ = port.link_->prepare_wait();
  return true;
}

void Helper::plan_sleep() noexcept {
  descriptors_.resize(1);
  ticking_ = !runtime_.deferred_.empty();
  Time deadline = never;
  for (Port& port : runtime_.ports_) {
    port.watched_at_ = 0;
    if (port.failed_) continue;
    if (std::exchange(port.polled_, false) || !watch(port)) {
      ticking_ = true;
    } else {
      deadline = std::min(deadline, port.link_armed_ ? port.next_deadline() : Time{});
    }
  }
  wakes_at_ = deadline;
}

// Gives up the lock, and returns with it.
void Helper::sleep() noexcept {
  const Time deadline = wakes_at_;
  const bool ticking = ticking_;
  std::unique_lock asleep(sleeping_);
  runtime_.mutex_.unlock();
  for (;;) {
    const Time until = ticking ? std::min(deadline, read_clock() + tick_) : deadline;
    for (pollfd& descriptor : descriptors_) descriptor.revents = 0;
    wait_until(descriptors_, until);
    const auto is_ready = [](const pollfd& descriptor) { return descriptor.revents != 0; };
    if (until == deadline || std::ranges::any_of(descriptors_, is_ready)) break;
    if (runtime_.mutex_.try_lock()) return;
    tick_missed_.store(true, std::memory_order_relaxed);
  }
  asleep.unlock();
  runtime_.mutex_.lock();
}

}  // namespace rdl
