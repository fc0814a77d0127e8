#include "session/session.h"

#include <algorithm>
#include <boost/intrusive/parent_from_member.hpp>
#include <limits>

#include "base/assert.h"

namespace rdl {
namespace {

constexpr Duration handshake_period = 1ms;
// Enough records to fill any batch, and few enough that a later small one does not wait long.
constexpr std::size_t stream_lead = 64 * kibibyte;
// Later probes are empty: they pass a path that has shrunk, and add nothing to the flight.
constexpr unsigned probes_with_bytes = 2;
// After this long a silence, the peer may be one that has never heard of the session.
constexpr Duration query_after = 400us;
// Silence for this long may be the path's, and not the peer's.
constexpr Duration search_after = 20ms;
// What the link knows of a peer that is silent for this long may be out of date.
constexpr Duration stale_after = PathReport::silent_after;
// Bytes that the link will not take, and holes that nobody fills, must time out too.
constexpr Duration stuck_probe_period = 250ms;
constexpr Duration least_rest_delay = 100ms;
// Many peers that each send one message must not all hold a busy session's memory at once.
constexpr std::uint64_t datagrams_of_a_brief_session = 8;
constexpr Duration brief_rest_delay = 500us;

// The probes of many idle sessions then share one wake-up.
Time on_grid(Time due, Duration period) {
  const Duration step = std::chrono::floor<std::chrono::milliseconds>(period / 16) + 1ms;
  return due + step - due.time_since_epoch() % step;
}

// By then a peer that lacked an acknowledgement has asked for it many times.
Duration quiet_time(const Path& path) { return least_rest_delay + 4 * path.round_trip.smoothed(); }

}  // namespace

Session::Session(TransportContext& transport, const Route& route) : transport_(transport) {
  lasting_.addresses = PeerAddresses(route);
}

Session& Session::of(SessionLinks& links) {
  return *boost::intrusive::get_parent_from_member(&links, &Session::links_);
}

PeerStatistics Session::statistics() const {
  const Path& path = first_path();
  PeerStatistics result;
  result.bytes_sent = lasting_.sent.value - transport_.config().first_count;
  result.bytes_received = lasting_.received.value - transport_.config().first_count;
  result.bytes_resent = lasting_.bytes_resent;
  result.round_trip = path.round_trip.measured() ? path.round_trip.smoothed() : Duration::zero();
  result.window = busy() ? 0 : path.remembered_window;
  if (busy()) {
    for (const auto& each : busy()->paths.all())
      result.window += each->recovery.congestion_window();
  }
  result.datagram_size = path.mtu.current();
  return result;
}

Session::Activity& Session::make_activity() {
  activity_ = std::make_unique<Activity>(transport_.now(), id(), links_);
  activity_->newest_control = lasting_.largest_received;
  return *activity_;
}

Streams& Session::make_streams() { return activity().streams.emplace(transport_, lasting_); }

void Session::begin(Acquaintance acquaintance) noexcept {
  const std::uint64_t first = transport_.config().first_count;
  activity_.reset();
  lasting_ = {.addresses = PeerAddresses(route()),
              .last_sent = {first},
              .largest_received = {first},
              .sent = {first},
              .received = {first}};
  state_ = State::opening;
  failure_ = Status::ok;
  verification_ = Verification::none;
  handshake_is_due_ = true;
  has_heard_peer_ = acquaintance != Acquaintance::never_heard;
  icmp_is_unchecked_ = acquaintance == Acquaintance::just_unreachable;
  schedule();
}

void Session::fail(Status cause) noexcept {
  if (!has_failed()) failure_ = cause;
  wake();
}

void Session::close(bool awaits_ack) noexcept {
  if (state_ == State::closing) return;
  if (state_ != State::open) {
    fail(Status::canceled);
    return;
  }
  state_ = State::closing;
  peer_awaits_ack_ = awaits_ack;
  wake();
}

void Session::verify() noexcept {
  verification_ = Verification::wanted;
  wake();
}

void Session::on_port_unreachable() noexcept {
  icmp_is_unchecked_ = true;
  schedule();
}

void Session::on_exit(std::optional<Offset> first_filler) {
  if (agreement().features.has(Feature::metered_credit)) {
    streams().writer.announce_exit();
  } else if (first_filler) {
    streams().sender.stop_at(*first_filler);
  }
}

const KeyExchange* Session::key_exchange(Features features) {
  if (!features.has(Feature::key_exchange)) return nullptr;
  std::unique_ptr<KeyExchange>& exchange = activity().key_exchange;
  if (!exchange) {
    assert(state_ == State::opening);
    exchange = std::make_unique<KeyExchange>(transport_.secrets().start_key_exchange(id()));
  }
  return exchange.get();
}

void Session::send_handshake(HandshakeType type, PathEnds ends) {
  Handshake handshake{.type = type, .destination = agreement().remote, .source = id()};
  const KeyExchange* exchange = nullptr;
  if (type == HandshakeType::open) {
    const bool opens = state_ == State::opening;
    handshake.cookie = opens ? activity().cookie : activity().rebinding_check.cookie();
    if (opens) exchange = key_exchange(transport_.offered_features());
  } else if (type == HandshakeType::accept) {
    handshake.lowest_version = handshake.highest_version = agreement().version;
    exchange = key_exchange(agreement().features);
  }
  if (type == HandshakeType::open || type == HandshakeType::accept)
    handshake.nonce = transport_.secrets().nonce(id());
  // An answer goes to the source, and only a rail's own port receives.
  ends.port = 0;
  transport_.send_handshake(
      handshake, ends.rail,
      BoundRoute::bind_first(transport_.link(), lasting_.addresses, ends).route, exchange);
}

void Session::send_reset() {
  if (agreement().remote != SessionId::none) send_handshake(HandshakeType::reset);
}

void Session::learn_route(const Arrival& arrival) {
  if (!arrival.has_route) return;
  lasting_.addresses.set_local(arrival.route);
  lasting_.path.answers_from_elsewhere |= arrival.route.peer != address();
}

void Session::on_cookie(std::uint64_t cookie, const Arrival& arrival) {
  if (cookie == activity().cookie) return;
  learn_route(arrival);
  activity_->cookie = cookie;
  activity_->icmp_check.stop();
  on_peer_heard();
  handshake_is_due_ = true;
  schedule();
}

bool Session::bind(const Handshake& handshake, const Arrival& arrival) {
  const KeyExchange* exchange = key_exchange(transport_.offered_features() & handshake.features);
  std::optional<Agreement> agreed = Agreement::with(handshake, id(), transport_, exchange);
  if (!agreed) return false;
  learn_route(arrival);
  lasting_.agreement = std::move(*agreed);
  lasting_.agreement.was_accepted = handshake.type == HandshakeType::accept;
  lasting_.path.learn_limits(transport_.link(), address(), agreement().peer.largest_datagram);
  on_peer_heard();
  activity_->icmp_check.stop();
  has_heard_peer_ = true;
  return true;
}

void Session::on_confirmed() {
  state_ = State::open;
  on_peer_heard();
  activity_->key_exchange.reset();
}

Status Session::on_open(const Handshake& open, const Arrival& arrival) {
  if (state_ == State::opening) {
    if (!bind(open, arrival)) return Status::protocol_error;
    state_ = State::accepted;
  }
  if (state_ != State::accepted) return Status::ok;
  handshake_is_due_ = true;
  schedule();
  return Status::ok;
}

Status Session::on_accept(const Handshake& accept, const Arrival& arrival) {
  if (state_ == State::closing) return Status::ok;
  if (state_ == State::opening && !bind(accept, arrival)) return Status::protocol_error;
  if (state_ != State::open) on_confirmed();
  streams().receiver.ack_by(transport_.now());
  activity_->last_busy = transport_.now();
  schedule();
  return Status::ok;
}

std::optional<DropReason> Session::admit(IncomingDatagram& datagram) {
  if (state_ == State::opening) return DropReason::unknown_session;
  Header& header = datagram.header;
  const bool is_control = header.type == DatagramType::path_control;
  if (!can_follow_peer()) {
    if (!is_from_peer(datagram.arrival)) return DropReason::unknown_session;
    if (is_control || header.path != PathId::first) return DropReason::malformed;
  }
  header.widen(lasting_.received, lasting_.largest_received, lasting_.sent, lasting_.last_sent);
  const bool may_be_checked =
      datagram.bytes.size() >= header_size + checksum_size && !agreement().keys;
  if (header.type == DatagramType::checked_data && !may_be_checked) return DropReason::malformed;
  if (!agreement().opens(header, datagram.bytes, busy() ? busy()->opener.get() : nullptr)) {
    if (agreement().keys && agreement().keys->worn_out()) fail(Status::key_mismatch);
    return DropReason::bad_seal;
  }
  if (is_control) return std::nullopt;
  if (header.ack > lasting_.sent || header.largest_acked > lasting_.last_sent)
    return DropReason::out_of_window;
  const bool has_partial_range =
      header.type == DatagramType::ack &&
      (datagram.bytes.size() - agreement().overhead()) % ack_range_size != 0;
  return has_partial_range ? std::optional(DropReason::malformed) : std::nullopt;
}

Status Session::on_datagram(IncomingDatagram& datagram) {
  if (has_failed()) return failure_;
  if (const auto reason = admit(datagram)) {
    transport_.statistics().count_drop(*reason);
    return Status::ok;
  }
  if (state_ == State::accepted) on_confirmed();
  schedule();
  activity().last_busy = transport_.now();

  // Before that number rises, since new streams take all up to it for long gone.
  Streams& parts = streams();
  const Header& header = datagram.header;
  lasting_.largest_received = std::max(lasting_.largest_received, header.packet_number);
  if (header.type == DatagramType::path_control) [[unlikely]] {
    on_path_control(datagram);
    return Status::ok;
  }
  const Reception reception = transport_.times().reception();
  ReceivedPackets& received = parts.received[header.path];
  const bool newest = header.packet_number > received.largest();
  received.on_header(header, datagram.arrival.congestion_mark, reception.earliest);
  if (header.is_data() || header.has(Header::ack_now)) parts.received.owe(header.path);
  if (newest && header.path == PathId::first &&
      datagram.arrival.route.peer != parts.paths.first().via.route.peer) [[unlikely]]
    check_source(datagram.arrival, false);
  parts.receiver.on_header(header, agreement().features);
  Bytes body = datagram.bytes.subspan(header_size, datagram.bytes.size() - agreement().overhead());
  if (header.is_data()) {
    if (!parts.deferred_ack || !parts.deferred_ack->says_the_same(header)) {
      apply_deferred_ack();
      parts.deferred_ack = {header, reception};
    }
    if (header.type == DatagramType::checked_data) body = body.first(body.size() - checksum_size);
    // The close has said what arrived, and that must stay true.
    if (state_ != State::closing) datagram.stream_bytes = body;
    return Status::ok;
  }
  apply_deferred_ack();
  apply_ack(header, header.type == DatagramType::ack ? body : Bytes{}, reception);
  if (header.type == DatagramType::size_probe)
    parts.writer.send_size_answer(header.path, datagram.bytes.size());
  if (header.type == DatagramType::size_answer && newest) {
    if (BusyPath* path = parts.paths.find(header.path))
      path->path.mtu.on_probe_answered(header.offset.value);
  }
  return header.type == DatagramType::close ? Status::peer_closed : Status::ok;
}

void Session::apply_deferred_ack() {
  if (!busy() || !busy()->deferred_ack) return;
  const DeferredAck deferred = *std::exchange(streams().deferred_ack, std::nullopt);
  apply_ack(deferred.header, {}, deferred.reception);
}

void Session::apply_ack(const Header& header, Bytes ranges, Reception reception) {
  if (streams().sender.on_header(header, ranges, reception) && state_ == State::open) {
    on_peer_heard();
    activity_->rebinding_check.on_peer_heard();
    if (const auto& manager = streams().path_manager) manager->on_peer_heard();
  }
  activity_->icmp_check.on_largest_acked(header.largest_acked);
  if (verification_ == Verification::asked && header.largest_acked >= activity_->verified_by) {
    verification_ = Verification::none;
    has_heard_peer_ = true;
  }
}

bool Session::can_put_off_service() const {
  const Streams* parts = busy();
  return parts && parts->deferred_ack && parts->receiver.ack_due() > transport_.now() &&
         !parts->sender.has_bytes_to_send();
}

Frame* Session::pop_frame_at_end(bool& acked) {
  if (!busy()) return nullptr;
  Streams& parts = streams();
  Frame* frame = stream().pop(stream().end());
  const Offset deferred = parts.deferred_ack ? parts.deferred_ack->header.ack : Offset{};
  acked = frame && frame->end() <= std::max(parts.sender.acked(), deferred);
  return frame;
}

std::optional<PacketRun> Session::send_ahead(const EarlyRecord& record) {
  if (state_ != State::open || has_failed()) return std::nullopt;
  return streams().writer.send_ahead(record);
}

void Session::on_caught_up(const PacketRun& run) {
  StreamSender& sender = streams().sender;
  assert(run.bytes.end == sender.stream().end());
  if (!sender.awaits_answer()) activity_->pto.start_waiting(transport_.now());
  sender.on_sent(streams().paths.first(), run);
}

Status Session::start_service() {
  if (has_failed()) return failure_;
  // The service sets it afresh. Left as it is, it may wake the host early.
  if (transport_.times().sleeps()) transport_.scheduler().cancel_timer(links_);
  if (const Status status = check_icmp(); status != Status::ok || state_ != State::open)
    return status;
  Streams& parts = streams();
  if (verification_ == Verification::wanted) {
    verification_ = Verification::asking;
    activity_->verified_by = lasting_.last_sent + 1;
  }
  parts.writer.clear_retry();
  if (parts.path_manager || needs_path_manager()) path_manager().start_service();
  parts.sender.start_service();
  return Status::ok;
}

bool Session::wants_records() const { return busy()->sender.unsent() < stream_lead; }

bool Session::send_batch() {
  Streams& parts = streams();
  if (!parts.sender.has_bytes_to_send()) return false;
  const bool was_waiting = parts.sender.awaits_answer();
  const bool may_send_more = parts.writer.send_batch();
  if (!was_waiting && parts.sender.awaits_answer()) activity_->pto.start_waiting(transport_.now());
  return may_send_more;
}

Status Session::finish_service(Duration idle_probe_period) {
  if (state_ == State::open) return serve_open(idle_probe_period);
  return state_ == State::closing ? serve_close() : serve_handshake();
}

// The caller sends the probe, unless this gives up.
Status Session::count_probe(Duration period) {
  PtoTimer& pto = activity().pto;
  pto.on_probe(transport_.now(), period);
  if (pto.silence() >= stale_after) {
    const BoundRoute via =
        BoundRoute::bind_first(transport_.link(), lasting_.addresses, first_path().ends);
    via.socket->on_peer_silent(via.route.peer);
  }
  const TransportConfig& config = transport_.config();
  const bool connects = state_ == State::opening && !has_heard_peer_;
  const Duration limit =
      connects ? config.connect_timeout.value_or(config.peer_timeout) : config.peer_timeout;
  return limit > Duration::zero() && pto.silence() >= limit ? Status::timed_out : Status::ok;
}

Status Session::check_icmp() {
  if (std::exchange(icmp_is_unchecked_, false))
    activity().icmp_check.start(lasting_.last_sent + 1, transport_.now());
  if (!activity_ || !activity_->icmp_check.is_running()) return Status::ok;
  IcmpCheck& check = activity_->icmp_check;
  if (check.deadline() <= transport_.times().settled()) {
    if (!check.take_probe(transport_.now(), first_path().round_trip.probe_period()))
      return Status::unreachable;
    if (state_ == State::open) {
      streams().writer.send_probe(false);
      // A firewall may reject only this rail.
      if (lasting_.addresses.find(1)) path_manager().on_silence();
    }
    handshake_is_due_ = true;
  }
  transport_.scheduler().schedule_by(links_, check.deadline());
  return Status::ok;
}

Status Session::serve_handshake() {
  const PtoTimer& pto = activity().pto;
  const bool overdue = pto.deadline(handshake_period) <= transport_.times().settled();
  if (overdue && count_probe(handshake_period) != Status::ok) return Status::timed_out;
  if (std::exchange(handshake_is_due_, false) || overdue)
    send_handshake(state_ == State::opening ? HandshakeType::open : HandshakeType::accept);
  transport_.scheduler().schedule_by(links_, pto.deadline(handshake_period));
  return Status::ok;
}

Status Session::probe_peer(Duration period) {
  if (count_probe(period) != Status::ok) return Status::timed_out;
  const PtoTimer& pto = activity_->pto;
  DatagramWriter& writer = streams().writer;
  PathSender* shortcut = streams().paths.first().sender.get();
  if (shortcut && pto.silence() >= least_rest_delay) shortcut->on_long_silence();
  // A short time-out must leave room for an empty probe.
  const Duration limit = transport_.config().peer_timeout;
  const bool hurries = limit > Duration::zero() && pto.silence() > limit / 4;
  // A search must not blame the path for a probe that was only too large.
  const bool searches = pto.unanswered() > 1 && pto.silence() >= search_after;
  writer.send_probe(pto.unanswered() <= probes_with_bytes && !hurries && !searches);
  if (pto.unanswered() > 1 && pto.silence() >= query_after) send_query();
  if (searches) look_for_peer();
  return Status::ok;
}

// Probes keep a connection from resting, and this side sends none if the peer's always come first.
void Session::close_unused_peer_socket() {
  const BusyPath& path = streams().paths.first();
  const Time last_data = std::max(path.last_used, streams().receiver.last_data());
  if (path.sender && transport_.now() >= last_data + least_rest_delay)
    path.sender->on_long_silence();
}

Status Session::serve_open(Duration idle_probe_period) {
  const Time now = transport_.now();
  Streams& parts = streams();
  PtoTimer& pto = activity_->pto;
  Duration period = idle_probe_period;
  if (is_verifying() || parts.sender.awaits_answer()) {
    period = parts.sender.probe_period();
  } else if (period == Duration::zero() &&
             (parts.sender.has_bytes_to_send() || parts.receiver.has_holes())) {
    period = stuck_probe_period;
  } else if (period > Duration::zero()) {
    close_unused_peer_socket();
  }
  const bool waiting = period > Duration::zero();

  if (verification_ == Verification::asking) {
    verification_ = Verification::asked;
    pto.start_waiting(now);
    parts.writer.send_probe(false);
    send_query();
  } else if (waiting && pto.deadline(period) <= transport_.times().settled()) {
    if (const Status status = probe_peer(period); status != Status::ok) return status;
  }
  if (parts.receiver.ack_due() <= now) parts.writer.send_acks();

  await_room_if_blocked();
  const Time ack_due = parts.receiver.ack_due();
  Time probe_due = waiting ? pto.deadline(period) : never;
  if (waiting && period == idle_probe_period) probe_due = on_grid(probe_due, period);
  const Time next = std::min({parts.writer.retry_at(), parts.sender.next_deadline(),
                              ack_due > now ? ack_due : never, probe_due,
                              parts.path_manager ? parts.path_manager->next_deadline() : never});
  if (next != never) {
    transport_.scheduler().schedule_by(links_, next);
  } else if (!activity_->icmp_check.is_running()) {
    rest_if_quiet();
  }
  return Status::ok;
}

void Session::await_room_if_blocked() {
  Activity& activity = *activity_;
  if (!activity.streams->writer.awaits_room()) {
    activity.room_waiter.unlink();
    return;
  }
  const bool has_sent = std::exchange(activity.sent_at_last_wait, lasting_.sent) != lasting_.sent;
  transport_.scheduler().await_room(activity.room_waiter, has_sent);
}

void Session::rest_if_quiet() {
  const Path& path = first_path();
  const bool brief =
      lasting_.last_sent.value - transport_.config().first_count <= datagrams_of_a_brief_session;
  const Time rests_at = activity_->last_busy + (brief ? brief_rest_delay : quiet_time(path));
  if (rests_at > transport_.now()) {
    transport_.scheduler().schedule_by(links_, rests_at);
    return;
  }
  lasting_.path = busy()->paths.first().remembered();
  if (transport_.config().kind == EndpointKind::datagram &&
      !transport_.link().is_on_this_host(address()))
    transport_.keep_alive().on_idle(id(), transport_.now());
  activity_.reset();
}

Status Session::serve_close() {
  Streams& parts = streams();
  const Time now = transport_.now();
  std::optional<CloseTimer>& timer = activity_->close_timer;
  if (!timer)
    timer.emplace(peer_awaits_ack_ && now < parts.receiver.last_data() + quiet_time(first_path()));
  while (timer->is_due(transport_.times().settled())) {
    if (timer->has_given_up()) return Status::canceled;
    if (timer->needs_query()) send_query();
    parts.writer.send_close();
    timer->on_sent(now, first_path().round_trip);
  }
  transport_.scheduler().schedule_by(links_, timer->deadline());
  return Status::ok;
}

}  // namespace rdl
