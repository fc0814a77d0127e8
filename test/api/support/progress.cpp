#include "api/support/progress.h"

#include <rdma/fi_errno.h>

#include <thread>
#include <vector>

#include "api/support/environment.h"

namespace api {
namespace {

std::vector<Polled*>& polled_here() {
  thread_local std::vector<Polled*> queues;
  return queues;
}

}  // namespace

Milliseconds patience() { return 30s * slowdown(); }

int patience_ms() { return static_cast<int>(patience().count()); }

void expect_within(const Stopwatch& watch, Milliseconds limit, Where where) {
  const Milliseconds elapsed = watch.elapsed();
  if (elapsed > limit * slowdown()) fail("it took " + show(elapsed.count()) + " ms", where);
}

void Polled::pause() { std::erase(polled_here(), this); }

void Polled::resume() { polled_here().push_back(this); }

void progress() {
  for (Polled* queue : polled_here()) queue->poll();
}

void eventually(const std::function<bool()>& condition, Where where) {
  eventually_within(patience(), condition, where);
}

void eventually_within(Milliseconds limit, const std::function<bool()>& condition, Where where) {
  const Stopwatch watch;
  for (unsigned round = 1; !condition(); ++round) {
    progress();
    if (round % 32 != 0) continue;
    // Under load a yield gives away a whole time slice, while a sleeper is woken ahead of others.
    std::this_thread::sleep_for(20us);
    if (watch.elapsed() > limit) fail("still waiting after " + show(limit.count()) + " ms", where);
  }
}

void idle(Milliseconds duration) {
  const Stopwatch watch;
  while (watch.elapsed() < duration) {
    std::this_thread::sleep_for(100us);
    for (int i = 0; i < 4; ++i) progress();
  }
}

void sleep_for(Milliseconds duration) { std::this_thread::sleep_for(duration); }

void post(const std::function<std::int64_t()>& call, Where where) {
  std::int64_t result = 0;
  eventually([&] { return (result = call()) != -FI_EAGAIN; }, where);
  expect_ok(result, where);
}

}  // namespace api
