#include "fabric/side.h"

#include "fabric/provider.h"
#include "fabric/station.h"
#include "fabric/triggers.h"

namespace rdl {

Side::Side(Domain& domain, Station* station, const Events& events)
    : domain_(domain),
      station_(station),
      taps_{{{events.message}, {events.write}, {events.read}}},
      ready_(station == nullptr) {}

void Side::require_unenabled() const {
  require(!enabled_, FI_EOPBADSTATE, "queues and counters must be bound before fi_enable");
  require(station_, FI_EINVAL, "a shared receive context uses its endpoints' queues and counters");
}

void Side::check_bind(const CompletionQueue& queue) const {
  require_unenabled();
  require(!queue_ || queue_.get() == &queue, FI_EINVAL,
          "that direction already has a completion queue");
}

void Side::check_bind(const Counter& counter, std::uint64_t flags) const {
  require_unenabled();
  for (const Tap& tap : taps_) {
    require(!(flags & tap.event) || !tap.counter || tap.counter.get() == &counter, FI_EINVAL,
            "that event already has a counter");
  }
}

void Side::bind(CompletionQueue& queue, bool selective) noexcept {
  queue_ = Use(queue);
  selective_ = selective;
}

void Side::bind(Counter& counter, std::uint64_t flags) noexcept {
  for (Tap& tap : taps_) {
    if (flags & tap.event) tap.counter = Use(counter);
  }
}

bool Side::is_bound() const {
  return queue_ || std::ranges::any_of(taps_, [](const Tap& tap) { return tap.counter.get(); });
}

void Side::enable() {
  if (enabled_ || !station_) return;
  Port& port = *station_->port();
  if (queue_) queue_membership_ = {queue_->ports(), port};
  for (Tap& tap : taps_) {
    if (tap.counter) tap.membership = {tap.counter->ports(), port};
  }
  enabled_ = true;
  ready_ = is_bound();
}

void Side::refuse_post() const {
  require(enabled_, FI_EOPBADSTATE, "the endpoint is not enabled");
  refuse(FI_ENOCQ, "no completion queue or counter is bound for this direction");
}

fi_cq_tagged_entry Side::account(const Completion& completion) noexcept {
  const Ticket& ticket = completion.ticket;
  fi_cq_tagged_entry fields{.op_context = ticket.context,
                            .flags = ticket.flags & ~ticket_only_flags};
  if (ticket.flags & ticket_errand) [[unlikely]] {
    const bool is_last = !(ticket.flags & FI_MULTI_RECV) || completion.releases_buffer;
    fields.op_context = domain_.triggers().finish_errand(completion, is_last);
  }
  Counter* counter = counter_for(fields.flags);
  if (counter && !(ticket.flags & ticket_uncounted))
    counter->count(completion.status == Status::ok, completion.length);
  return fields;
}

void Side::report_failure(const Completion& completion, fi_cq_tagged_entry fields) noexcept {
  const Status status = completion.status;
  const auto make_detail = [&] {
    return station_ ? station_->explain(status, completion.peer) : ErrorDetail{};
  };
  if (!queue_) {
    guarded([&] {
      log(FI_LOG_WARN, "an error has no completion queue to go to: " + make_detail().text,
          FI_LOG_CQ);
    });
    return;
  }
  const bool had_no_context = !fields.op_context && !wants_entry(completion.ticket);
  if (had_no_context) fields.op_context = station_->handle().context;
  queue_->add_error(fields, completion.overflow, make_detail);
}

void Side::silence() noexcept {
  silenced_ = true;
  ready_ = false;
  domain_.triggers().drop(*this);
  queue_membership_ = {};
  queue_ = {};
  for (Tap& tap : taps_) {
    tap.membership = {};
    tap.counter = {};
  }
}

}  // namespace rdl
