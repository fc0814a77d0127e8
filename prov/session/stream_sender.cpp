#include "session/stream_sender.h"

#include <algorithm>

namespace rdl {
namespace {

// A small window shrinks huge datagrams, but not below what any network carries.
constexpr std::size_t least_shrunk_stride = 1500;

// A sleeping host pays for each timer, even if the answer comes first. So it probes no sooner than
// this on a path that has lost none of so many datagrams.
constexpr Duration calm_probe_period = 1ms;
constexpr std::uint64_t datagrams_of_calm = 1024;
// A shorter queue could run empty while a host wakes.
constexpr Duration ample_queue = 500us;
// On a longer one, such bursts make the shares uneven.
constexpr Duration longest_path_for_turns = 1ms;

// The room for a batch of `most` datagrams. A tiny last batch would find the receiver still busy
// with the full one before it, so it gets a share of that.
std::size_t leave_fair_tail(std::size_t unsent, std::size_t stride, std::size_t most) {
  const std::size_t full = stride * most;
  const std::size_t least_tail = most / 5 * stride;
  return unsent > full && unsent < full + least_tail ? unsent - least_tail : full;
}

}  // namespace

StreamSender::StreamSender(TransportContext& transport, LastingState& state, PathSet& paths)
    : transport_(transport),
      state_(state),
      paths_(paths),
      stream_(state.sent),
      acks_(state.sent),
      peer_window_(state.agreement.peer.initial_window) {}

bool StreamSender::has_bulk() const { return paths_.in_flight() + unsent() > full_batch; }

std::size_t StreamSender::flight_limit(const BusyPath& path) const {
  return std::min(
      {path.recovery.congestion_window(), path.share, peer_window_.flight_limit(transport_.now())});
}

std::uint8_t StreamSender::window_flags(const BusyPath& path) const {
  if (path.batches.is_sparse) return Header::patient;
  if (!wants_window()) return 0;
  return is_patient(path) ? Header::wants_window | Header::patient : Header::wants_window;
}

Duration StreamSender::probe_period(const BusyPath& path) const {
  Duration period = path.recovery.probe_period();
  if (transport_.times().sleeps() &&
      state_.last_sent - path.batches.last_resend > datagrams_of_calm)
    period = std::max(period, calm_probe_period);
  if (path.batches.is_sparse && !has_open_request(path)) return period + sparse_ack_delay;
  return is_patient(path) ? period + patient_ack_delay : period;
}

Duration StreamSender::probe_period() const {
  Duration longest{};
  for (const auto& path : paths_.all()) longest = std::max(longest, probe_period(*path));
  return longest;
}

std::size_t StreamSender::largest_stride(const BusyPath& path) const {
  return (path.adds_checksums ? path.checked_datagram_size() : path.path.mtu.current()) -
         overhead(path);
}

std::size_t StreamSender::stride(const BusyPath& path) const {
  return std::min(largest_stride(path), std::max(flight_limit(path), least_shrunk_stride));
}

// One datagram may always be in flight.
std::size_t StreamSender::free_window(const BusyPath& path, std::size_t stride) const {
  const auto left_of = [stride](std::size_t limit, std::size_t in_flight) {
    return in_flight == 0 ? std::max(limit, stride) : limit - std::min(limit, in_flight);
  };
  const std::size_t on_path = left_of(flight_limit(path), path.recovery.in_flight());
  if (!paths_.has_several()) return on_path;
  return std::min(on_path,
                  left_of(peer_window_.flight_limit(transport_.now()), paths_.in_flight()));
}

// Many senders to one peer each have a small window, and would wake for every few datagrams. So
// the part of it that waits in their common queue anyway leaves at once. The others keep the link
// busy until it is acknowledged.
std::size_t StreamSender::turn(const BusyPath& path) const {
  const RoundTrip& round_trip = path.path.round_trip;
  // Only one that wants window learns of the others.
  if (!wants_window() || !shares_peer() || path.queue_delay() < ample_queue ||
      round_trip.least() >= longest_path_for_turns)
    return 0;
  const double queued = std::chrono::duration<double>(path.queue_delay()) / round_trip.smoothed();
  return std::min(static_cast<std::size_t>(queued * static_cast<double>(flight_limit(path))),
                  full_batch);
}

// A burst may reach the peer's socket as fast as it left.
std::size_t StreamSender::quantum(const BusyPath& path, std::size_t stride) const {
  const Pacer& pacer = path.recovery.pacer();
  if (!pacer.is_pacing()) return pacer.quantum();
  const std::size_t wanted = std::max(pacer.quantum(), turn(path));
  return std::max(std::min(wanted, peer_window_.granted() / 2), 2 * stride);
}

// The flight is sent and acknowledged in parts of this size. Each costs a system call or a wake-up
// at both ends, but too few would leave the path or the peer idle.
std::size_t StreamSender::window_step(const BusyPath& path) const {
  const std::size_t limit = flight_limit(path);
  const RoundTrip& round_trip = path.path.round_trip;
  const bool is_queued = round_trip.smoothed() > 4 * round_trip.least() + ample_queue;
  const std::size_t step = limit / (is_queued && limit >= 2 * full_batch ? 2 : 4);
  const bool awaits_peer = shares_peer() && limit < path.recovery.congestion_window();
  return std::max(step, awaits_peer ? std::min(limit, full_batch) : turn(path));
}

std::size_t StreamSender::allowance(BusyPath& path, std::size_t stride, std::size_t batch_size) {
  const std::size_t burst = quantum(path, stride);
  batch_size = std::min(batch_size, burst);
  const std::size_t room = free_window(path, stride);
  path.batches.waits_for_pacer = false;
  // Waiting lets a larger batch go in one call.
  if (room < std::min({unsent(), batch_size, window_step(path)}) && acks_.lost().empty()) return 0;
  if (pacer_allows(path) ||
      path.recovery.pacer().continues_burst(batch_size, burst, transport_.now()))
    return std::min(room, batch_size);
  path.batches.waits_for_pacer = true;
  if (room >= stride && flight_limit(path) >= stride) path.recovery.on_held_back_by_pacer();
  return 0;
}

StreamSender::Batch StreamSender::plan(BusyPath& path, std::size_t stride, std::size_t most) {
  plan_.clear();
  std::size_t room = allowance(path, stride, stride * most);
  if (room == stride * most && acks_.lost().empty()) room = leave_fair_tail(unsent(), stride, most);
  const std::size_t allowed = room;

  // False once the batch must end: it is full, or its last datagram is short.
  const auto add = [&](Range range, PacketRun::Kind kind) {
    const std::size_t size = range.size() <= room ? range.size() : room / stride * stride;
    if (size == 0) return false;
    plan_.push_back({.bytes = {range.begin, range.begin + size},
                     .stride = static_cast<std::uint32_t>(stride),
                     .kind = kind});
    room -= size;
    return size == range.size() && size % stride == 0;
  };
  // Otherwise one new path after another could lose the very bytes for which the stream waits.
  const bool may_resend = path.id == PathId::first || path.has_delivered_full_datagram;
  const auto resend = [&](Range range) { return add(range, PacketRun::Kind::resend); };
  if (!may_resend || std::ranges::all_of(acks_.lost().entries(), resend)) {
    add({state_.sent, std::clamp(span_end(), state_.sent, sendable_end())}, PacketRun::Kind::fresh);
  }
  if (plan_.empty()) return {};

  Batch batch{.runs = plan_, .bytes = allowed - room};
  path.batches.is_sparse = state_.agreement.features.has(Feature::sparse_acks) && wants_window() &&
                           plan_.back().kind == PacketRun::Kind::fresh &&
                           plan_.back().bytes.end < sendable_end();
  batch.last_flags = request_for(path, batch, stride);
  path.batches.asks = batch.last_flags != 0;
  return batch;
}

std::uint8_t StreamSender::request_for(BusyPath& path, const Batch& batch, std::size_t stride) {
  std::size_t& since_request = path.batches.sent_since_request;
  since_request += std::max<std::size_t>(batch.bytes, state_.agreement.peer.least_charge);
  // With nothing left to send, the acknowledgement can wait for a reply to ride on.
  if (batch.runs.back().bytes.end == stream_.end())
    return awaits_prompt_ack() ? Header::ack_soon : 0;
  const std::size_t limit = flight_limit(path);
  const std::size_t in_flight = path.recovery.in_flight();
  // An answer would only hold up the receiver if all the rest can follow at once.
  if (!path.recovery.pacer().is_pacing() && acks_.lost().empty() && !paths_.has_several() &&
      in_flight + unsent() <= limit / 2)
    return 0;
  const std::size_t step = window_step(path);
  const bool fills_window = in_flight + batch.bytes + std::min(step, full_batch) > limit;
  const bool is_due = since_request + stride > std::min(step, quantum(path, stride));
  if (!is_due && (!fills_window || has_open_request(path))) return 0;
  since_request = 0;
  return Header::ack_now;
}

std::optional<PacketRun> StreamSender::plan_ahead(std::size_t size) {
  BusyPath& path = paths_.first();
  const std::size_t full = stride(path);
  const Range bytes{state_.sent, state_.sent + size};
  if (has_bytes_to_send() || size > std::min(full, free_window(path, full)) ||
      bytes.end > span_end() || !pacer_allows(path))
    return std::nullopt;
  path.batches.is_sparse = path.batches.asks = false;
  return PacketRun{.first = state_.last_sent + 1,
                   .bytes = bytes,
                   .stride = static_cast<std::uint32_t>(full),
                   .sent = transport_.now()};
}

// Bytes save a round trip if a lone message was lost. With more in flight, silence mostly means
// that the peer is descheduled, and they would only fill its socket. In a small window they would
// add to the congestion. And if a part has arrived, the probe's loss would not show that it was too
// large.
StreamSender::Batch StreamSender::plan_probe(std::size_t stride) {
  BusyPath& path = paths_.first();
  const Range bytes{acked(), state_.sent};
  if (bytes.empty() || bytes.size() > stride || path.recovery.has_small_window() ||
      acks_.has_holes())
    return {};
  path.batches.is_sparse = false;
  path.batches.asks = true;
  plan_.assign(1, {.bytes = bytes,
                   .stride = static_cast<std::uint32_t>(stride),
                   .kind = PacketRun::Kind::probe});
  return {plan_, bytes.size(), Header::ack_now};
}

void StreamSender::on_sent(BusyPath& path, const PacketRun& run) {
  const Time now = transport_.now();
  if (path.recovery.in_flight() == 0) path.health.pto.start_waiting(now);
  path.recovery.on_sent(run, now);
  path.last_used = now;
  path.bytes_sent += run.bytes.size();
  if (path.batches.asks) path.batches.last_request = state_.last_sent;

  EndpointStatistics& statistics = transport_.statistics();
  if (run.kind == PacketRun::Kind::fresh) {
    state_.sent = run.bytes.end;
    statistics.bytes_sent += run.bytes.size();
  } else {
    acks_.on_resent(run.bytes);
    path.batches.last_resend = state_.last_sent;
    state_.bytes_resent += run.bytes.size();
    statistics.bytes_resent += run.bytes.size();
    statistics.datagrams_resent += run.datagrams();
  }
}

void StreamSender::stop_at(Offset end) {
  stop_ = end;
  acks_.give_up({std::clamp(end, acked(), state_.sent), state_.sent});
}

bool StreamSender::on_header(const Header& header, Bytes ranges, Reception reception) {
  const bool has_ranges = !ranges.empty();
  BusyPath* path = paths_.find(header.path);
  if (!has_ranges && header.ack <= acked() &&
      !(path && path->recovery.learns_from(header, has_ranges)))
    return false;
  const bool news = path && header.largest_acked > path->recovery.largest_acked();

  acks_.on_acked(header.ack);
  Reader reader(ranges);
  for (std::size_t i = 0; i < ranges.size() / ack_range_size; ++i) {
    const Range range = decode_ack_range(reader, header.ack);
    if (range.end <= state_.sent) acks_.on_acked(range);
  }
  if (path) on_path_acked(*path, header, has_ranges, reception);
  if (news) {
    path->health.pto.on_answer(transport_.now());
    path->health.dead_at = never;
  }
  if (awaits_ack()) return news;
  for (const auto& each : paths_.all()) {
    each->recovery.on_all_acked();
    each->batches.sent_since_request = 0;
  }
  return news;
}

void StreamSender::on_path_acked(BusyPath& path, const Header& header, bool has_ranges,
                                 Reception reception) {
  const AckResult result =
      path.recovery.on_ack(header, has_ranges, reception, transport_.times().settled(), acks_);
  if (header.largest_acked == path.recovery.largest_acked()) {
    // An answer cannot have come before the datagram that it acknowledges had left.
    const Time came_after =
        std::max(reception.earliest, result.largest_acked_sent.value_or(Time{}));
    peer_window_.renew(header.window, came_after, path.path.round_trip.smoothed());
  }
  const Duration in_hosts = header.ack_delay + (reception.read - reception.earliest);
  if (result.delivered > 0)
    peer_window_.on_delivered(result.delivered, in_hosts, paths_.mean_least_round_trip(),
                              reception.read);
  adapt(path, result);
}

void StreamSender::adapt(BusyPath& path, const AckResult& result) {
  path.bytes_lost += result.lost;
  path.has_delivered_full_datagram |=
      result.delivered > 0 && result.largest_delivered >= stride(path);
  path.recovery.adapt(result, {.overhead = overhead(path),
                               .stride = largest_stride(path),
                               .senders = peer_window_.senders(),
                               .coupling = paths_.coupling(path),
                               .last_sent = state_.last_sent,
                               .now = transport_.now()});
}

void StreamSender::start_service() {
  const Time settled = transport_.times().settled();
  for (const auto& path : paths_.all()) {
    if (path->recovery.loss_time() <= settled)
      adapt(*path, path->recovery.on_loss_time(settled, acks_));
  }
  if (paths_.has_several()) paths_.share_out(peer_window_.flight_limit(transport_.now()));
}

Time StreamSender::next_deadline() const {
  Time next = never;
  for (const auto& path : paths_.all()) {
    const bool paced = path->batches.waits_for_pacer && !pacer_allows(*path) && has_bytes_to_send();
    next = std::min(
        {next, path->recovery.loss_time(), paced ? path->recovery.pacer().release_time() : never});
  }
  return next;
}

}  // namespace rdl
