#include "session/handshaker.h"

namespace rdl {
namespace {

constexpr Duration cookie_period = 30s;

bool is_refusal(Status reason) {
  return reason >= Status::version_mismatch && reason <= Status::peer_full;
}

}  // namespace

std::optional<DropReason> Handshaker::receive(Bytes datagram, const Arrival& arrival) {
  const std::optional<Handshake> handshake = Handshake::decode(datagram);
  if (!handshake) return DropReason::malformed;
  const Received received{
      *handshake, arrival,
      arrival.has_route
          ? arrival.route
          : Route{.peer = transport_.link().rail(arrival.rail).local_form(handshake->name)}};
  const bool genuine =
      transport_.secrets().key() ? transport_.secrets().key()->verify(datagram) : !handshake->keyed;

  if (handshake->type == HandshakeType::open) return on_open(received, genuine);
  // A refusal cannot be signed with a key that its sender lacks. It only ends an attempt to open.
  if (!genuine && handshake->type != HandshakeType::refuse) return DropReason::bad_seal;
  return on_answer(received);
}

void Handshaker::answer(const Received& received, Handshake reply) {
  reply.destination = received.handshake.source;
  transport_.send_handshake(reply, received.arrival.rail, received.route);
}

Status Handshaker::check_open(const Handshake& open, bool genuine) const {
  if (!open.shares_version()) return Status::version_mismatch;
  if (!genuine) return Status::key_mismatch;
  const EndpointKind wanted = open.connects ? EndpointKind::listener : EndpointKind::datagram;
  if (transport_.config().kind != wanted) return Status::kind_mismatch;
  return open.connects && !accepting_ ? Status::kind_mismatch : Status::ok;
}

// Tied to both ids of the live session, so that a replayed open cannot replace a later one.
std::uint64_t Handshaker::cookie_for(const Received& received, const Session* live,
                                     int periods_ago) const {
  std::array<std::byte, sizeof(Address) + 18> input{};
  Writer writer(input);
  writer.put(received.route.peer.bytes);
  writer.put<6>(static_cast<std::uint64_t>(received.handshake.source));
  writer.put<6>(static_cast<std::uint64_t>(live ? live->id() : SessionId::none));
  writer.put<6>(static_cast<std::uint64_t>(live ? live->agreement().remote : SessionId::none));
  const auto period = transport_.now().time_since_epoch() / cookie_period - periods_ago;
  return transport_.secrets().derive(Secrets::Purpose::cookie, static_cast<std::uint64_t>(period),
                                     input);
}

std::optional<DropReason> Handshaker::on_open(const Received& received, bool genuine) {
  const Handshake& open = received.handshake;
  if (open.source == SessionId::none) return DropReason::malformed;
  // A peer is known by its first rail's address, and knows this side by the same.
  if (received.arrival.rail != 0) return DropReason::refused;
  // This side's own, sent back by an echo service or by someone on the path.
  if (Session* origin = sessions_.find(open.source);
      origin && !transport_.link().is_own(origin->address())) {
    if (origin->state() == Session::State::opening) sessions_.end(*origin, Status::reflected);
    return DropReason::refused;
  }
  const auto refuse = [&](Status reason) {
    answer(received, {.type = HandshakeType::refuse, .reason = reason});
    return reason == Status::key_mismatch ? DropReason::bad_seal : DropReason::refused;
  };
  if (const Status reason = check_open(open, genuine); reason != Status::ok) return refuse(reason);

  Session* session = sessions_.find(received.route);
  if (!session || session->agreement().remote != open.source) {
    // An endpoint that is closing stays silent: the sender may be meant for its successor.
    if (!accepting_ && (!session || session->state() != Session::State::opening)) {
      return DropReason::refused;
    }
    const std::uint64_t cookie = cookie_for(received, session, 0);
    if (open.cookie != cookie && open.cookie != cookie_for(received, session, 1)) {
      answer(received, {.type = HandshakeType::cookie, .cookie = cookie});
      return std::nullopt;
    }
    if (session && session->state() != Session::State::opening) {
      sessions_.on_peer_gone(*session);
      session = sessions_.find(received.route);
    }
  }
  if (!session) {
    if (!owner_.is_ready_for_sessions()) return std::nullopt;
    const bool crowded = sessions_.size() >= transport_.config().stranger_limit;
    if (crowded) sessions_.verify_next();
    if (!owner_.admits(received.route.peer, crowded)) return refuse(Status::peer_full);
    session = &sessions_.create(received.route);
  }
  sessions_.run(*session, [&] { return session->on_open(open, received.arrival); });
  return std::nullopt;
}

void Handshaker::on_query(Session& session, const Received& received) {
  if (session.can_follow_peer() || session.is_from_peer(received.arrival)) {
    sessions_.run(session, [&] {
      session.on_query(received.arrival);
      return Status::ok;
    });
    return;
  }
  // A NAT has moved a peer that this side cannot follow. Its next send then opens a new session.
  answer(received, {.type = HandshakeType::reset, .source = session.id()});
  sessions_.on_peer_gone(session);
}

std::optional<DropReason> Handshaker::on_answer(const Received& received) {
  const Handshake& handshake = received.handshake;
  Session* session = sessions_.find(handshake.destination);
  const bool opening = session && session->state() == Session::State::opening;
  const bool bound = session && !opening && session->agreement().remote == handshake.source;

  switch (handshake.type) {
    case HandshakeType::cookie:
      if (session && !opening && session->on_late_cookie(handshake.cookie)) return std::nullopt;
      if (!opening) break;
      session->on_cookie(handshake.cookie, received.arrival);
      return std::nullopt;
    case HandshakeType::refuse:
      if (!opening || !is_refusal(handshake.reason)) break;
      sessions_.end(*session, handshake.reason);
      return std::nullopt;
    case HandshakeType::reset:
      if (!bound) break;
      sessions_.on_peer_gone(*session);
      return std::nullopt;
    case HandshakeType::accept:
      if (!handshake.shares_version() || handshake.source == SessionId::none) break;
      if (opening || bound) {
        sessions_.run(*session, [&] { return session->on_accept(handshake, received.arrival); });
        return std::nullopt;
      }
      if (session && session->suspects_rebinding())
        sessions_.abort(*session, Status::peer_restarted);
      [[fallthrough]];
    case HandshakeType::query:
      if (bound) {
        on_query(*session, received);
        return std::nullopt;
      }
      // This side's own, sent back to it. A reset would end the very session that it came from.
      if (sessions_.find(handshake.source)) break;
      answer(received, {.type = HandshakeType::reset, .source = handshake.destination});
      break;
    case HandshakeType::open:
      break;
  }
  return DropReason::unknown_session;
}

}  // namespace rdl
