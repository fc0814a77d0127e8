#pragma once

namespace rdl {

// Told that a session has something to send at the next flush.
class Waker {
 public:
  virtual void on_work() noexcept = 0;

 protected:
  ~Waker() = default;
};

}  // namespace rdl
