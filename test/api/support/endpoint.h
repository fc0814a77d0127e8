#pragma once

#include "api/support/poster.h"
#include "api/support/queues.h"

namespace api {

Buffer name_of(fid_t endpoint, Where where = Where::here());

// A base of Endpoint, so that they outlive it.
struct EndpointQueues {
  Queue tx;
  Queue rx;
  std::unique_ptr<EventQueue> events;  // Only for connections.
};

// An endpoint with queues of its own, bound to its domain's address vector. It is its own context.
struct Endpoint : EndpointQueues, Poster {
  // `request` is that of a connection to accept.
  explicit Endpoint(const Domain& owner, const Options& options = {}, fi_info* request = nullptr);

  Buffer name() const { return name_of(ep.fid()); }

  // Makes it the default destination.
  void meet(Bytes name) { peer = home.insert(name); }

  void bind(const Counter& counter, std::uint64_t flags, Where where = Where::here()) const;
  void enable(Where where = Where::here()) const;

  // Stops, and starts again, the polling of its queues by this thread.
  void pause();
  void resume();

  // Waits for the receive into `room`, which must then start with `expected`.
  Entry received(Bytes room, Bytes expected, Where where = Where::here());

  // Posts a receive, and waits for it to bring `expected`.
  Entry expect_message(Bytes expected, const With& with = {}, Where where = Where::here());

  // Peeks until a message with that tag has arrived.
  Entry await_arrival(const With& with, Where where = Where::here());

  void expect_no_entries(Where where = Where::here());

  const Domain& home;
};

// An endpoint alone in its domain, as in a process of its own.
struct Node : Domain, Endpoint {
  explicit Node(Side side = Side::a, const Options& options = {}, fi_info* request = nullptr)
      : Domain(side, options), Endpoint(*this, options, request) {}
};

// An endpoint that reports to a queue of the caller's.
Poster open_on(const Domain& domain, const Queue& queue,
               std::uint64_t directions = FI_TRANSMIT | FI_RECV);

// Makes each the other's default destination.
void introduce(Endpoint& one, Endpoint& other);

// Moves a tagged message, and checks it and both completions. Earlier sends have then arrived too.
void transfer(Endpoint& from, Endpoint& to, std::size_t size = 100, Where where = Where::here());

}  // namespace api
