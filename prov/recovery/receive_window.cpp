#include "recovery/receive_window.h"

namespace rdl {
namespace {

using Period = WindowGranter::Period;

// A socket that holds this much keeps its reader busy, so more is not worth the risk.
constexpr std::size_t enough_in_socket = 512 * kibibyte;
// One pause of the receiver drops many datagrams, and counts once.
constexpr Duration overflow_spacing = 200us;
// The stretch grows with the bytes that arrive, so that what overflows stays a small share of them.
constexpr std::uint64_t bytes_for_each_step = mebibyte;
constexpr std::size_t steps_at_first = 64;
constexpr std::size_t steps_after_overflow = 384;

Period period_at(Time now) {
  return Period{static_cast<std::uint64_t>(now.time_since_epoch() / window_lifetime) + 2};
}

bool is_recent(Period then, Period current) {
  return static_cast<std::uint64_t>(then) + 1 >= static_cast<std::uint64_t>(current);
}

}  // namespace

void WindowGranter::count_sender(Period& last, Time now) {
  const Period current = period_at(now);
  if (current != period_) {
    senders_before_ = is_recent(period_, current) ? senders_ : 0;
    senders_ = 0;
    period_ = current;
  }
  if (last != current) ++senders_;
  last = current;
}

// One share of the capacity stays free, for another sender to start in. The stretch takes that
// risk too. Senders count each other by their windows, so a crowd goes without it.
std::size_t WindowGranter::share(Period last, Time now) const {
  const Period current = period_at(now);
  if (!is_recent(period_, current)) return initial_window();
  const std::size_t senders = std::max({senders_, senders_before_, std::size_t{1}});
  const std::size_t safe = capacity_ / (senders + 1);
  if (!is_recent(last, current)) return std::min(safe, initial_window());
  if (stretch_ == 0 || senders >= initial_window_divisor) return safe;
  // With less than two batches, a sender and the receiver wait for each other. Senders seldom all
  // use that at once, unless they outrun the receiver.
  const std::size_t best =
      std::max(std::min(capacity_ + most_stretch_, enough_in_socket) / senders, 2 * full_batch);
  if (best <= safe) return safe;
  return safe + (best - safe) * (stretch_ / 64) / (most_stretch_ / 64 + 1);
}

void WindowGranter::on_progress(std::uint64_t bytes) {
  if (bytes - stretched_at_ < bytes_for_each_step) return;
  stretched_at_ = bytes;
  const std::size_t step = most_stretch_ / (last_overflow_ ? steps_after_overflow : steps_at_first);
  stretch_ = std::min(stretch_ + step + 1, most_stretch_);
}

void WindowGranter::on_overflow(Time now) {
  if (last_overflow_ && now - *last_overflow_ < overflow_spacing) return;
  last_overflow_ = now;
  stretch_ -= stretch_ / 3;
}

void PeerWindow::end_sample(Duration least_round_trip, Time now) {
  using Seconds = std::chrono::duration<double>;
  const double rate = static_cast<double>(sample_.delivered) / Seconds(now - sample_.start).count();
  const auto read_in = [&](Duration span) {
    return static_cast<std::size_t>(rate * Seconds(span).count());
  };
  // A flow that has only known busy hosts takes their delay for the wire's.
  const Duration waited = std::min<Duration>(sample_.least_wait, 1s);
  const Duration on_wire = least_round_trip - std::min(waited, least_round_trip);
  // It falls slowly, so that one pause of a host does not cost many round trips.
  read_per_round_trip_ =
      std::max(read_in(on_wire), read_per_round_trip_ - read_per_round_trip_ / 8);
  // While nothing queues up in its socket, the peer could read more.
  const bool keeps_up = read_in(waited) < granted_ / 4;
  on_the_wire_ = keeps_up ? 2 * read_per_round_trip_ : read_per_round_trip_;
  sample_ = {.start = now};
}

}  // namespace rdl
