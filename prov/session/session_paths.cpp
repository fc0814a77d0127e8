// Where a session meets its PathManager.
#include "session/session.h"

namespace rdl {

PathManager& Session::path_manager() {
  Streams& parts = streams();
  if (!parts.path_manager) {
    parts.path_manager =
        std::make_unique<PathManager>(PathParts{transport_, lasting_, parts.paths, parts.sender,
                                                parts.receiver, parts.received, parts.writer});
  }
  return *parts.path_manager;
}

bool Session::needs_path_manager() const {
  if (!can_follow_peer()) return false;
  const Streams& parts = *busy();
  const DatagramSender& link = transport_.link();
  return parts.paths.first().via.ends != PathEnds{} || RailExchange::has_news(link, lasting_) ||
         (PathManager::is_held_back(parts.paths, parts.sender) && !link.is_on_this_host(address()));
}

void Session::on_path_control(const IncomingDatagram& datagram) {
  const std::optional<PathControl> control = PathControl::decode(
      datagram.bytes.subspan(header_size, datagram.bytes.size() - agreement().overhead()));
  if (!control) transport_.statistics().count_drop(DropReason::malformed);
  if (!control || state_ != State::open) return;
  PathManager& manager = path_manager();
  const PacketNumber number = datagram.header.packet_number;
  const bool newest = number > activity_->newest_control;
  if (newest) activity_->newest_control = number;
  manager.on_control(*control, newest);
}

void Session::check_source(const Arrival& arrival, bool insists) {
  if (!can_follow_peer() || state_ != State::open || !arrival.has_route || arrival.rail != 0)
    return;
  if (lasting_.path.answers_from_elsewhere && !insists) return;
  const Address& source = arrival.route.peer;
  if (source == *lasting_.addresses.find(0) || lasting_.addresses.is_rail(source)) return;
  path_manager().on_other_source(arrival.route, insists);
  activity_->last_busy = transport_.now();
  schedule();
}

void Session::on_query(const Arrival& arrival) { check_source(arrival, true); }

void Session::look_for_peer() {
  if (transport_.link().is_on_this_host(address())) return;
  if (can_follow_peer()) {
    // Only there does the peer look for a new address from a NAT.
    if (const PathEnds ends = first_path().ends; ends.rail != 0 || ends.address != 0)
      send_handshake(HandshakeType::query, {});
    path_manager().on_silence();
  } else if (agreement().was_accepted) {
    activity_->rebinding_check.on_open_sent();
    send_handshake(HandshakeType::open);
  }
}

bool Session::on_late_cookie(std::uint64_t cookie) {
  if (!activity_ || state_ != State::open || !activity_->rebinding_check.on_cookie(cookie))
    return false;
  send_handshake(HandshakeType::open);
  return true;
}

bool Session::suspects_rebinding() const {
  return activity_ && state_ == State::open && activity_->rebinding_check.awaits_accept();
}

std::vector<PathReport> Session::report_paths() const {
  const auto describe = [this](const Path& path, const BoundRoute& via) {
    return PathReport{
        .local = via.socket->name_toward(via.route.peer),
        .remote = via.route.peer,
        .state = busy() ? PathReport::State::active : PathReport::State::idle,
        .round_trip = path.round_trip.measured() ? path.round_trip.smoothed() : Duration::zero(),
        .congestion_window = path.remembered_window,
        .datagram_size = path.mtu.current()};
  };
  std::vector<PathReport> reports;
  if (!busy()) {
    const PathEnds ends = lasting_.path.ends;
    reports.push_back(describe(
        lasting_.path, BoundRoute::bind_first(transport_.link(), lasting_.addresses, ends)));
  } else {
    for (const auto& path : busy()->paths.all()) {
      PathReport& report = reports.emplace_back(describe(path->path, path->via));
      if (path->health.pto.unanswered() > 1) report.silence = path->health.pto.silence();
      report.congestion_window = path->recovery.congestion_window();
      report.bytes_in_flight = path->recovery.in_flight();
      report.bytes_sent = path->bytes_sent;
      report.datagrams_sent = path->datagrams_sent;
      report.bytes_resent = path->bytes_lost;
    }
  }

  PathReport& first = reports.front();
  const std::uint64_t start = transport_.config().first_count;
  first.bytes_sent = lasting_.sent.value - start + lasting_.bytes_resent;
  first.datagrams_sent = lasting_.last_sent.value - start;
  first.bytes_resent = lasting_.bytes_resent;
  for (const PathReport& further : std::span(reports).subspan(1)) {
    first.bytes_sent -= further.bytes_sent;
    first.datagrams_sent -= further.datagrams_sent;
    first.bytes_resent -= std::min(first.bytes_resent, further.bytes_resent);
  }

  // The wait before a first probe is no silence: nothing may have been asked.
  const Duration silence =
      activity_ && activity_->pto.unanswered() > 1 ? activity_->pto.silence() : Duration::zero();
  for (PathReport& report : reports) {
    report.silence = std::max(report.silence, silence);
    if (report.silence >= PathReport::silent_after) report.state = PathReport::State::silent;
    if (state_ == State::closing) report.state = PathReport::State::closing;
    if (state_ < State::open) report.state = PathReport::State::opening;
  }
  return reports;
}

void Session::on_too_big(std::size_t largest) {
  Path& path = busy() ? streams().paths.first().path : lasting_.path;
  if (path.ends == PathEnds{}) path.mtu.on_too_big(largest);
}

}  // namespace rdl
