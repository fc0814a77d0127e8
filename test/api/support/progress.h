#pragma once

#include <chrono>
#include <functional>

#include "api/support/check.h"

namespace api {

using namespace std::chrono_literals;
using Milliseconds = std::chrono::milliseconds;

class Stopwatch {
 public:
  Milliseconds elapsed() const {
    return std::chrono::duration_cast<Milliseconds>(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// How long anything that should be quick may take on a loaded machine.
Milliseconds patience();
int patience_ms();

// Fails if more than `limit`, stretched for a slow machine, has passed.
void expect_within(const Stopwatch& watch, Milliseconds limit, Where where = Where::here());

// A queue that every waiting loop of one thread reads, at first the thread that made it.
class Polled {
 public:
  Polled(const Polled&) = delete;

  virtual void poll() = 0;

  void pause();
  void resume();  // In the calling thread.

 protected:
  Polled() { resume(); }
  ~Polled() { pause(); }
};

// Reads this thread's queues once.
void progress();

// Makes progress until the condition holds.
void eventually(const std::function<bool()>& condition, Where where = Where::here());
void eventually_within(Milliseconds limit, const std::function<bool()>& condition,
                       Where where = Where::here());

// Makes progress for a while, to give something wrong the time to happen.
void idle(Milliseconds duration = 10ms);

// Lets time pass without a call to libfabric.
void sleep_for(Milliseconds duration);

// Repeats a call while it gives -FI_EAGAIN. It must then succeed.
void post(const std::function<std::int64_t()>& call, Where where = Where::here());

}  // namespace api
