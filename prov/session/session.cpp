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
  result.window = channel_ ? channel_->outbound.window() : path.remembered_window;
  result.datagram_size = path.size.current();
  return result;
}

Channel& Session::channel() {
  if (!channel_) channel_ = std::make_unique<Channel>(environment_, binding_);
  return *channel_;
}

const List<Frame, Frame>* Session::frames() const {
  return channel_ ? &channel_->outbound.stream().frames() : nullptr;
}

void Session::begin(SessionId id) noexcept {
  const std::uint64_t first = environment_.config.first_count;
  id_ = id;
  channel_.reset();
  binding_ = {.route = binding_.route,
              .path = {.last_sent = {first}, .sent = {first}},
              .arrived = {{first}, {first}}};
  prober_.on_answer(environment_.now);
  cookie_ = 0;
  state_ = State::opening;
  failure_ = Status::ok;
  probe_now_ = true;
  verifying_ = answers_from_elsewhere_ = false;
  schedule();
}

bool Session::end(Status cause) noexcept {
  state_ = State::closing;
  return on_end(cause);
}

void Session::drop_frames(Status cause) noexcept {
  if (!channel_) return;
  SendStream& frames = channel_->outbound.stream();
  while (Frame* frame = frames.pop(frames.end())) on_frame_done(*frame, cause);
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
  prober_.on_answer(environment_.now);
  probe_now_ = true;
  wake();
}

void Session::verify() noexcept {
  verified_by_ = binding_.path.last_sent + 1;
  verifying_ = probe_now_ = true;
  wake();
}

Contribution Session::contribution() const {
  const auto id = static_cast<std::uint64_t>(id_);
  Contribution result{.id = id_};
  Writer writer(result.nonce);
  writer.put<8>(environment_.derive(Environment::Purpose::nonce_low, id));
  writer.put<8>(environment_.derive(Environment::Purpose::nonce_high, id));
  return result;
}

void Session::send_handshake(HandshakeType type) {
  Handshake handshake{.type = type, .destination = binding_.remote, .source = id_};
  if (type == HandshakeType::open) handshake.cookie = cookie_;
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
  answers_from_elsewhere_ |= arrival.route.peer != address();
}

void Session::on_cookie(std::uint64_t cookie, const Arrival& arrival) {
  if (cookie == cookie_) return;
  learn_route(arrival);
  cookie_ = cookie;
  prober_.on_answer(environment_.now);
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
  prober_.on_answer(environment_.now);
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
    prober_.on_answer(environment_.now);
    probe_now_ = false;
  }
  channel().inbound.ack_by(environment_.now);
  last_busy_ = environment_.now;
  schedule();
}

std::optional<DropReason> Session::admit(Header& header, MutableBytes datagram,
                                         const Arrival& arrival) {
  if (state_ == State::opening) return DropReason::unknown_session;
  if (arrival.has_route && !answers_from_elsewhere_ && arrival.route.peer != address()) {
    return DropReason::unknown_session;
  }
  const Path& path = binding_.path;
  header.widen(binding_.arrived.next, binding_.arrived.highest, path.sent, path.last_sent);
  if (binding_.keys && !binding_.keys->open(datagram, header.serial)) {
    if (binding_.keys->worn_out()) fail(Status::key_mismatch);
    return DropReason::bad_seal;
  }
  if (header.ack > path.sent || header.echo > path.last_sent) return DropReason::out_of_window;
  if (header.type == DatagramType::ack && (datagram.size() - path.overhead) % ack_range_size != 0) {
    return DropReason::malformed;
  }
  return std::nullopt;
}

Status Session::on_datagram(Header header, MutableBytes datagram, const Arrival& arrival) {
  if (failure_ != Status::ok) return failure_;
  if (const auto reason = admit(header, datagram, arrival)) {
    environment_.statistics.count_drop(*reason);
    return Status::ok;
  }
  if (state_ == State::accepted) {
    state_ = State::open;
    prober_.on_answer(environment_.now);
    probe_now_ = false;
  }
  schedule();
  last_busy_ = environment_.now;

  const Bytes body = datagram.subspan(header_size, datagram.size() - binding_.path.overhead);
  const bool newest = header.serial > binding_.arrived.highest;
  Inbound& inbound = channel().inbound;
  inbound.on_header(header, arrival.congestion_mark);
  take_acknowledgement(header, header.type == DatagramType::ack ? body : Bytes{});

  switch (header.type) {
    case DatagramType::data:
      // The close has said what arrived, and that must stay true.
      if (body.empty() || state_ == State::closing) break;
      if (!inbound.on_bytes(header.offset, body, [this](Bytes bytes) { return read(bytes); })) {
        return Status::protocol_error;
      }
      break;
    case DatagramType::size_probe:
      channel_->send_size_answer(datagram.size());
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

void Session::take_acknowledgement(const Header& header, Bytes ranges) {
  Outbound& outbound = channel_->outbound;
  const Offset before = outbound.acked();
  if (outbound.on_header(header, ranges) && state_ == State::open) {
    prober_.on_answer(environment_.now);
  }
  if (outbound.acked() > before) {
    while (Frame* frame = outbound.stream().pop(outbound.acked()))
      on_frame_done(*frame, Status::ok);
  }
  if (verifying_ && header.echo >= verified_by_) {
    verifying_ = false;
    on_verified();
  }
}

}  // namespace rdl
