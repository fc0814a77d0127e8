// A session's life: opening, the datagrams that it takes, and its end.
#include "session/session.h"

#include <algorithm>

namespace rdl {

Session::Session(Environment& environment, const Route& route) : environment_(environment) {
  binding_.route = route;
}

Session::~Session() { environment_.timers.cancel(*this); }

PeerStatistics Session::stream_statistics() const {
  const Path& path = binding_.path;
  PeerStatistics result;
  result.bytes_sent = path.sent.value - environment_.config.first_count;
  result.bytes_received = binding_.arrived.next.value - environment_.config.first_count;
  result.bytes_resent = path.bytes_resent;
  result.round_trip = path.round_trip.measured() ? path.round_trip.smoothed() : Duration::zero();
  const Channel* active = existing_channel();
  result.window = active ? active->outbound.window() : path.remembered_window;
  result.datagram_size = path.size.current();
  return result;
}

Session::Activity& Session::make_activity() {
  activity_ = std::make_unique<Activity>(environment_.now, id());
  return *activity_;
}

Channel& Session::make_channel() { return activity().channel.emplace(environment_, binding_); }

const List<Frame, Frame>* Session::frames() const {
  const Channel* active = existing_channel();
  return active ? &active->outbound.stream().frames() : nullptr;
}

void Session::begin() noexcept {
  const std::uint64_t first = environment_.config.first_count;
  activity_.reset();
  binding_ = {.route = binding_.route,
              .path = {.last_sent = {first}, .sent = {first}},
              .arrived = {{first}, {first}}};
  state_ = State::opening;
  failure_ = Status::ok;
  probe_now_ = true;
  verification_ = Verification::none;
  answers_from_elsewhere_ = false;
  schedule();
}

bool Session::end(Status cause) noexcept {
  state_ = State::closing;
  return on_end(cause);
}

void Session::end_frames(Offset below, Status status) noexcept {
  SendStream& frames = activity_->channel->outbound.stream();
  while (Frame* frame = frames.pop(below)) on_frame_done(*frame, status);
}

void Session::drop_frames(Status cause) noexcept {
  if (!existing_channel()) return;
  if (activity_->held) end_frames(activity_->held->header.ack, Status::ok);
  end_frames(stream().end(), cause);
}

void Session::wake() noexcept {
  schedule();
  environment_.waker.on_work();
}

void Session::fail(Status cause) noexcept {
  if (failure_ == Status::ok) failure_ = cause;
  wake();
}

void Session::close() noexcept {
  if (state_ == State::closing) return;
  if (state_ != State::open) {
    fail(Status::canceled);
    return;
  }
  state_ = State::closing;
  probe_now_ = true;
  wake();
}

void Session::verify() noexcept {
  verification_ = Verification::wanted;
  wake();
}

Contribution Session::contribution() const {
  const auto number = static_cast<std::uint64_t>(id());
  Contribution result{.id = id()};
  Writer writer(result.nonce);
  writer.put<8>(environment_.derive(Environment::Purpose::nonce_low, number));
  writer.put<8>(environment_.derive(Environment::Purpose::nonce_high, number));
  return result;
}

void Session::send_handshake(HandshakeType type) {
  Handshake handshake{.type = type, .destination = binding_.remote, .source = id()};
  if (type == HandshakeType::open) handshake.cookie = activity().cookie;
  if (type == HandshakeType::open || type == HandshakeType::accept) {
    handshake.nonce = contribution().nonce;
  }
  environment_.send_handshake(handshake, binding_.route);
}

void Session::send_reset() {
  if (binding_.remote != SessionId::none) send_handshake(HandshakeType::reset);
}

void Session::learn_route(const Arrival& arrival) {
  if (!arrival.has_route) return;
  binding_.route.local = arrival.route.local;
  if (arrival.route.peer != address()) answers_from_elsewhere_ = true;
}

void Session::on_cookie(std::uint64_t cookie, const Arrival& arrival) {
  if (cookie == activity().cookie) return;
  learn_route(arrival);
  activity_->cookie = cookie;
  on_peer_heard();
  probe_now_ = true;
  schedule();
}

void Session::bind(const Handshake& handshake, const Arrival& arrival) {
  learn_route(arrival);
  Path& path = binding_.path;
  if (environment_.key) {
    binding_.keys = std::make_unique<SessionKeys>(*environment_.key, contribution(),
                                                  Contribution{handshake.source, handshake.nonce});
    path.overhead = header_size + seal_size;
  }
  binding_.remote = handshake.source;
  path.peer = handshake.limits;
  // The floors bound the flight log, and keep a peer's zero from stopping the stream.
  path.peer.least_charge = std::max<std::uint16_t>(path.peer.least_charge, 64);
  path.peer.span = std::max<std::uint32_t>(path.peer.span, 64 * kibibyte);
  binding_.learn_path_limits(environment_.link);
  on_peer_heard();
}

void Session::on_open(const Handshake& open, const Arrival& arrival) {
  if (state_ == State::opening) {
    bind(open, arrival);
    state_ = State::accepted;
  }
  if (state_ != State::accepted) return;
  probe_now_ = true;
  schedule();
}

void Session::on_accept(const Handshake& accept, const Arrival& arrival) {
  if (state_ == State::closing) return;
  if (state_ == State::opening) bind(accept, arrival);
  if (state_ != State::open) {
    state_ = State::open;
    on_peer_heard();
    probe_now_ = false;
  }
  channel().inbound.ack_by(environment_.now);
  activity().last_busy = environment_.now;
  schedule();
}

// Decrypts it, if there is a key.
bool Session::is_intact(const Header& header, MutableBytes datagram) {
  if (!binding_.keys) return header.type != DatagramType::checked_data || checksum_holds(datagram);
  if (binding_.keys->open(datagram, header.serial)) return true;
  if (binding_.keys->worn_out()) fail(Status::key_mismatch);
  return false;
}

std::optional<DropReason> Session::admit(Header& header, MutableBytes datagram,
                                         const Arrival& arrival) {
  if (state_ == State::opening) return DropReason::unknown_session;
  if (arrival.has_route && !answers_from_elsewhere_ && arrival.route.peer != address()) {
    return DropReason::unknown_session;
  }
  const Path& path = binding_.path;
  header.widen(binding_.arrived.next, binding_.arrived.highest, path.sent, path.last_sent);
  if (header.type == DatagramType::checked_data &&
      (datagram.size() < header_size + checksum_size || binding_.keys)) {
    return DropReason::malformed;
  }
  if (!is_intact(header, datagram)) return DropReason::bad_seal;
  if (header.ack > path.sent || header.echo > path.last_sent) return DropReason::out_of_window;
  if (header.type == DatagramType::ack && (datagram.size() - path.overhead) % ack_range_size != 0) {
    return DropReason::malformed;
  }
  return std::nullopt;
}

Status Session::on_datagram(Header header, MutableBytes datagram, const Arrival& arrival,
                            MutableBytes& rest) {
  if (failure_ != Status::ok) return failure_;
  if (const auto reason = admit(header, datagram, arrival)) {
    environment_.statistics.count_drop(*reason);
    return Status::ok;
  }
  if (state_ == State::accepted) {
    state_ = State::open;
    on_peer_heard();
    probe_now_ = false;
  }
  schedule();
  activity().last_busy = environment_.now;

  Bytes body = datagram.subspan(header_size, datagram.size() - binding_.path.overhead);
  if (header.type == DatagramType::checked_data) body = body.first(body.size() - checksum_size);
  const bool newest = header.serial > binding_.arrived.highest;
  channel().inbound.on_header(header, arrival.congestion_mark);
  if (header.is_data()) {
    hold_acknowledgement(header);
  } else {
    take_held_acknowledgement();
    take_acknowledgement(header, header.type == DatagramType::ack ? body : Bytes{},
                         {environment_.last_empty, environment_.now});
  }

  switch (header.type) {
    case DatagramType::data:
    case DatagramType::checked_data:
      // The close has said what arrived, and that must stay true.
      if (body.empty() || state_ == State::closing) break;
      if (!take_data(header, datagram, body, rest)) return Status::protocol_error;
      break;
    case DatagramType::size_probe:
      channel().send_size_answer(datagram.size());
      break;
    case DatagramType::size_answer:
      if (newest) binding_.path.size.on_probe_answered(header.offset.value);
      break;
    case DatagramType::close:
      return Status::peer_closed;
    case DatagramType::ack:
      break;
  }
  return Status::ok;
}

// The datagrams of a batch have one header but for their places, so only the first needs a look.
bool Session::take_data(Header header, Bytes datagram, Bytes body, MutableBytes& rest) {
  Inbound& inbound = channel().inbound;
  const auto consume = [this](Bytes bytes) { return read(bytes); };
  while (inbound.on_bytes(header.offset, body, consume)) {
    if (rest.size() < datagram.size() || !is_sequel(datagram, rest, body.size()) ||
        failure_ != Status::ok) {
      return true;
    }
    const MutableBytes next = rest.first(datagram.size());
    rest = rest.subspan(next.size());
    header.offset += body.size();
    header.serial += 1;
    ++environment_.statistics.datagrams_received;
    if (!is_intact(header, next)) {
      environment_.statistics.count_drop(DropReason::bad_seal);
      return true;
    }
    inbound.on_serial(header.serial);
    datagram = next;
    body = next.subspan(header_size, body.size());
  }
  return false;
}

void Session::hold_acknowledgement(const Header& header) {
  if (const std::optional<HeldHeader>& held = activity_->held) {
    constexpr unsigned answers = Header::holes | Header::congestion;
    const bool same = held->header.ack == header.ack && held->header.echo == header.echo &&
                      ((held->header.flags ^ header.flags) & answers) == 0;
    if (same) return;
    take_held_acknowledgement();
  }
  activity_->held = {header, {environment_.last_empty, environment_.now}};
}

void Session::take_held_acknowledgement() {
  if (!holds_acknowledgement()) return;
  const HeldHeader held = *std::exchange(activity_->held, std::nullopt);
  take_acknowledgement(held.header, {}, held.reception);
}

void Session::take_acknowledgement(const Header& header, Bytes ranges, Reception reception) {
  Outbound& outbound = channel().outbound;
  const Offset before = outbound.acked();
  if (outbound.on_header(header, ranges, reception) && state_ == State::open) on_peer_heard();
  if (outbound.acked() > before) end_frames(outbound.acked(), Status::ok);
  if (verification_ == Verification::asked && header.echo >= activity_->verified_by) {
    verification_ = Verification::none;
    on_verified();
  }
}

}  // namespace rdl
