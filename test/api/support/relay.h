#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "api/support/endpoint.h"
#include "api/support/network.h"

namespace api {

// A thread that carries the datagrams between two endpoints, which know each other by its address.
class Relay {
 public:
  struct Datagram {
    std::size_t number;  // In the order of arrival, from 0.
    Side destination;
    Buffer bytes;
  };

  // It may change the datagram, and returns whether to pass it on.
  using Rule = std::function<bool(Datagram&)>;

  Relay(Endpoint& a, Endpoint& b, Rule rule = nullptr);
  ~Relay();

  Buffer name() const { return socket_.name(); }

  // All that has come so far, as it was sent.
  std::vector<Datagram> recording() const;

  // Sends a datagram as if from the other side.
  void deliver(const Datagram& datagram) const;

 private:
  void run();

  RawSocket socket_;
  Buffer a_name_;
  Buffer b_name_;
  Rule rule_;
  mutable std::mutex mutex_;
  std::vector<Datagram> recording_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace api
