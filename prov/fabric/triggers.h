#pragma once

#include <rdma/fi_trigger.h>

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "fabric/counter.h"
#include "ops/request.h"

namespace rdl {

// A domain's operations that wait for a counter: those posted with FI_TRIGGER, and deferred work.
// Needs the domain's lock.
class Triggers final : public DeferredTask {
 public:
  // Past this many, posting gives -FI_EAGAIN.
  static constexpr std::size_t limit = std::size_t{1} << 20U;

  struct Operation {
    CompletionSink* sink = nullptr;  // Null for work on a counter.
    Ticket ticket;
    const fi_deferred_work* work = nullptr;  // Null for FI_TRIGGER, whose context says when.
    std::function<Posted(const Ticket&)> start;
  };

  explicit Triggers(Runtime& runtime) : runtime_(runtime) {}

  // Gives 0 or -FI_EAGAIN. Throws Failure.
  int hold(Domain& domain, Operation operation);

  // A counter has changed.
  void review() noexcept {
    if (!waiting_.empty()) runtime_.defer(*this);
  }

  // Ends an operation posted with FI_TRIGGER in Status::canceled. False if none waits.
  bool cancel(const CompletionSink& sink, void* context) noexcept;
  // Drops waiting work without a completion. False if none waits.
  bool cancel(const fi_deferred_work& work) noexcept;
  // Drops the work that waits for this counter, or for any.
  void flush(const Counter* counter) noexcept;
  // Forgets the operations of a sink that reports no more.
  void drop(const CompletionSink& sink) noexcept;

  // For a completion with ticket_errand: counts it, and gives the application's context.
  void* finish_errand(const Completion& completion, bool is_last) noexcept;

  void run() noexcept override;

 private:
  // Operations that watch the same sum start in the order of their thresholds, then of posting.
  struct Place {
    std::uintptr_t counter = 0;
    bool counts_errors = false;
    std::uint64_t threshold = 0;

    auto operator<=>(const Place&) const = default;
  };

  struct Waiting {
    Use<Counter> counter;
    Operation operation;
  };

  // What deferred work needs at its completion. It stands in for the ticket's context.
  struct Errand {
    const CompletionSink* sink;
    void* context;
    Use<Counter> counter;
  };

  template <typename Predicate>
  bool drop_waiting(Predicate is_dropped) noexcept;
  static bool start(const Operation& operation) noexcept;

  Runtime& runtime_;
  std::multimap<Place, Waiting> waiting_;
  std::unordered_map<const void*, std::unique_ptr<Errand>> errands_;
};

// fi_control on a domain. These take the lock.
int queue_work(Domain& domain, const fi_deferred_work& work);
int cancel_work(Domain& domain, const fi_deferred_work& work);
void flush_work(Domain& domain, const fi_deferred_work* like);

}  // namespace rdl
