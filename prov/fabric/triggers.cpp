#include "fabric/triggers.h"

#include "fabric/side.h"

namespace rdl {
namespace {

fi_trigger_threshold condition_of(const Triggers::Operation& operation) {
  if (operation.work) return {operation.work->triggering_cntr, operation.work->threshold};
  const auto* context = static_cast<const fi_triggered_context*>(operation.ticket.context);
  require(context && enum_value(context->event_type) == FI_TRIGGER_THRESHOLD, FI_EINVAL,
          "FI_TRIGGER needs an fi_triggered_context with FI_TRIGGER_THRESHOLD");
  return context->trigger.threshold;
}

Use<Counter> use_counter(const Domain& domain, fid_cntr* handle) {
  auto* counter = domain.find_member<Counter>(handle);
  require(counter, FI_EINVAL, "a triggered operation names something that is not a counter");
  return Use(*counter);
}

}  // namespace

int Triggers::hold(Domain& domain, Operation operation) {
  if (waiting_.size() >= limit) return -FI_EAGAIN;
  const fi_trigger_threshold condition = condition_of(operation);
  Use<Counter> counter = use_counter(domain, condition.cntr);
  const Place place{reinterpret_cast<std::uintptr_t>(counter.get()), operation.work != nullptr,
                    condition.threshold};

  std::unique_ptr<Errand> errand;
  if (operation.work && operation.sink) {
    errand = std::make_unique<Errand>(Errand{operation.sink, operation.ticket.context});
    if (fid_cntr* done = operation.work->completion_cntr)
      errand->counter = use_counter(domain, done);
    operation.ticket.context = errand.get();
    operation.ticket.flags |= ticket_errand;
    if (!(operation.ticket.flags & FI_COMPLETION)) {
      operation.ticket.flags |= ticket_silent | ticket_uncounted;
    }
  }
  // Staged apart, so that neither table changes if the other cannot grow.
  decltype(waiting_) staged;
  staged.emplace(place, Waiting{std::move(counter), std::move(operation)});
  if (const Errand* key = errand.get()) errands_.emplace(key, std::move(errand));
  waiting_.insert(staged.extract(staged.begin()));
  review();
  return 0;
}

// False if the operation must be tried again.
bool Triggers::start(const Operation& operation) noexcept {
  Status failure = Status::no_memory;
  try {
    const Posted posted = operation.start(operation.ticket);
    if (posted == Posted::accepted || posted == Posted::again) return posted == Posted::accepted;
    failure = posted == Posted::link_failed ? Status::link_failed : Status::peer_closed;
  } catch (...) {
    current_error();
  }
  operation.sink->complete({.ticket = operation.ticket, .status = failure});
  return true;
}

void Triggers::run() noexcept {
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto& [place, waiting] = *next;
    std::uint64_t reached = waiting.counter->value(Counter::Tally::successes);
    if (place.counts_errors) reached += waiting.counter->value(Counter::Tally::errors);
    if (reached >= place.threshold) {
      if (start(waiting.operation)) {
        next = waiting_.erase(next);
        continue;
      }
      review();
    }
    next = waiting_.upper_bound({place.counter, place.counts_errors, UINT64_MAX});
  }
}

template <typename Predicate>
bool Triggers::drop_waiting(Predicate is_dropped) noexcept {
  const auto drop_one = [&](const auto& entry) {
    if (!is_dropped(entry.second)) return false;
    const Ticket& ticket = entry.second.operation.ticket;
    if (ticket.flags & ticket_errand) errands_.erase(ticket.context);
    return true;
  };
  return std::erase_if(waiting_, drop_one) != 0;
}

bool Triggers::cancel(const CompletionSink& sink, void* context) noexcept {
  const auto found = std::ranges::find_if(waiting_, [&](const auto& entry) {
    return entry.second.operation.sink == &sink && entry.second.operation.ticket.context == context;
  });
  if (found == waiting_.end()) return false;
  const Operation& operation = found->second.operation;
  operation.sink->complete({.ticket = operation.ticket, .status = Status::canceled});
  waiting_.erase(found);
  return true;
}

bool Triggers::cancel(const fi_deferred_work& work) noexcept {
  return drop_waiting([&](const Waiting& waiting) { return waiting.operation.work == &work; });
}

void Triggers::flush(const Counter* counter) noexcept {
  drop_waiting([&](const Waiting& waiting) {
    return waiting.operation.work && (!counter || waiting.counter.get() == counter);
  });
}

void Triggers::drop(const CompletionSink& sink) noexcept {
  drop_waiting([&](const Waiting& waiting) { return waiting.operation.sink == &sink; });
  std::erase_if(errands_, [&](const auto& entry) { return entry.second->sink == &sink; });
}

void* Triggers::finish_errand(const Completion& completion, bool is_last) noexcept {
  const auto& errand = *static_cast<const Errand*>(completion.ticket.context);
  void* const context = errand.context;
  if (errand.counter) errand.counter->count(completion.status == Status::ok, completion.length);
  if (is_last) errands_.erase(completion.ticket.context);
  return context;
}

}  // namespace rdl
