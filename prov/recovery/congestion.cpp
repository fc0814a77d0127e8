#include "recovery/congestion.h"

#include <limits>

namespace rdl {
namespace {

constexpr std::size_t initial_window = 128 * kibibyte;
constexpr std::size_t largest_window = 256 * mebibyte;
constexpr Duration least_target = 200us;
constexpr Duration paced_from = 2ms;

}  // namespace

Congestion::Congestion(std::size_t remembered)
    : window_(remembered == 0 ? initial_window : std::min(remembered, 8 * initial_window)) {}

std::size_t Congestion::paced_allowance(Time now, const RoundTrip& round_trip) const {
  if (round_trip.least() < paced_from) return std::numeric_limits<std::size_t>::max();
  return now < release_ ? 0 : window_ / 16;
}

void Congestion::on_sent(std::size_t bytes, std::size_t in_flight, Time now,
                         const RoundTrip& round_trip) {
  round_peak_ = std::max(round_peak_, in_flight);
  if (round_trip.least() < paced_from) return;
  const auto share = static_cast<std::int64_t>(2 * window_ / bytes + 1);
  release_ = now + round_trip.smoothed() / share;
}

void Congestion::on_signal(const PathSignal& signal, Time /*now*/, const RoundTrip& round_trip) {
  round_delivered_ += signal.delivered;
  round_lost_ += signal.lost;
  round_marked_ |= signal.marked;
  if (signal.queue_delay) round_delay_ = std::min(round_delay_, *signal.queue_delay);
  if (signal.echo > round_end_) end_round(signal, round_trip);
}

void Congestion::end_round(const PathSignal& signal, const RoundTrip& round_trip) {
  const Duration target = std::max(least_target, round_trip.least() / 4);
  const bool delayed = round_delay_ != Duration::max() && round_delay_ > target;
  if (delayed || round_marked_ ||
      (round_lost_ > round_delivered_ / 2 && round_lost_ > window_ / 8)) {
    window_ = std::max(window_ / 4 * 3, signal.stride);
    slow_start_ = false;
  } else if (2 * round_peak_ >= window_) {
    window_ += slow_start_ ? window_ : std::max(signal.stride, window_ / 16);
    window_ = std::min(window_, largest_window);
  }
  round_end_ = signal.last_sent;
  round_delivered_ = round_lost_ = round_peak_ = 0;
  round_delay_ = Duration::max();
  round_marked_ = false;
}

}  // namespace rdl
