#pragma once

#include <atomic>
#include <thread>

#include "api/support/endpoint.h"

namespace api {

// Runs a function in another thread. The end of its scope makes progress until that has returned.
class Worker {
 public:
  explicit Worker(std::function<void()> body)
      : thread_([this, run = std::move(body)] {
          run();
          finished_ = true;
        }) {}

  // The endpoint's queues belong to that thread meanwhile.
  Worker(Endpoint& endpoint, std::function<void()> body)
      : Worker(adopting(endpoint, std::move(body))) {
    borrowed_ = &endpoint;
  }

  ~Worker() {
    eventually_within(4 * patience(), [this] { return finished(); });
    thread_.join();
    if (borrowed_ != nullptr) borrowed_->resume();
  }

  bool finished() const { return finished_; }

 private:
  static std::function<void()> adopting(Endpoint& endpoint, std::function<void()> body) {
    endpoint.pause();
    return [&endpoint, run = std::move(body)] {
      endpoint.resume();
      run();
      endpoint.pause();
    };
  }

  Endpoint* borrowed_ = nullptr;
  std::atomic<bool> finished_{false};
  std::thread thread_;
};

}  // namespace api
