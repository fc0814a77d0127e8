#include "sim/node.h"

#include "sim/check.h"
#include "wire/codec.h"

namespace rdl::sim {
namespace {

constexpr std::size_t largest_datagram = 65507;
constexpr std::size_t most_segments = 64;
constexpr std::size_t datagrams_per_read = 44;

std::array<std::byte, largest_datagram> staging;

// What Linux counts against the socket's buffer.
std::size_t charge_for(const Packet& packet) {
  const std::size_t size = packet.bytes.size();
  return size + (size < 192 ? 832 - size : 832);
}

}  // namespace

void Node::start() {
  require(!running(), "one process at a time has an address");
  network_.trace("%u starts", id_);
  Writer seed(config.transport.seed);
  for (int word = 0; word < 4; ++word) seed.put<8>(network_.random.next());
  allocation_failures.random = Random(network_.random.next());
  process_ = std::make_unique<Process>(*this);
  closes_by_ = never;
  paused_until_ = {};
  muted_ = false;
}

void Node::kill() {
  if (!running()) return;
  network_.trace("%u ends", id_);
  const heap::Scope scope(nullptr);
  muted_ = true;
  const double probability = std::exchange(allocation_failures.probability, 0);
  on_dying();
  allocation_failures.probability = probability;
  Engine& engine = process_->engine;
  engine.leave(*this);
  engine.abort_all(Status::canceled);
  process_->queue.cancel_all(*this);
  process_->inbox.close();
  require(engine.statistics().sessions == 0, "all sessions end");
  require(engine.objects_in_use() == 0, "the pools end empty");
  require(engine.credit_committed() == 0, "all credit comes back");
  for (const auto& [key, region] : regions_) require(region->pins == 0, "no region stays pinned");
  process_.reset();
  socket_.clear();
  reports_.clear();
  socket_charge_ = 0;
  on_dead();
}

void Node::close() {
  network_.trace("%u closes", id_);
  on_closing();
  closes_by_ = network_.now() + machine.linger;
  call_core([this](Engine& engine, ReceiveQueue& queue) {
    process_->inbox.close();
    queue.cancel_all(*this);
    engine.leave(*this);
  });
  poll_by(network_.now());
}

void Node::pause(Duration span, bool asleep) {
  network_.trace("%u pauses", id_);
  paused_until_ = std::max(paused_until_, network_.now() + span);
  if (watches_socket_ && !asleep && socket_.empty() && running()) {
    process_->engine.on_wake(network_.now());
  }
  watches_socket_ &= asleep;
}

void Node::on_packet(Packet packet) {
  if (!running()) {
    network_.report(std::move(packet), PathFault::Kind::port_closed);
    return;
  }
  const bool awake = !socket_.empty() && next_poll_ != never;
  if (packet.report) {
    reports_.push_back(std::move(packet));
  } else if (socket_charge_ >= machine.socket_buffer) {
    network_.trace("%u has no room in its socket", id_);
    ++overflows_;
  } else {
    socket_charge_ += charge_for(packet);
    socket_.push_back(std::move(packet));
  }
  if (!awake) poll_by(network_.now() + machine.reaction + network_.random.below(machine.wake_time));
}

void Node::poll_by(Time due) {
  due = std::max({due, paused_until_, busy_until_, network_.now()});
  if (due >= next_poll_) return;
  next_poll_ = due;
  network_.set_alarm(id_, due);
}

void Node::plan_poll() {
  const Time now = network_.now();
  const Time due = std::min(process_->engine.next_deadline(), closes_by_);
  if (due != never) poll_by(std::max(due, now) + machine.reaction);
  if (!socket_.empty() || !watches_socket_) poll_by(now + 100ns);
}

void Node::on_alarm() {
  const Time now = network_.now();
  if (now != next_poll_) return;
  next_poll_ = never;
  if (!running()) return;
  if (paused()) {
    poll_by(paused_until_);
    return;
  }
  if (watches_socket_) process_->engine.on_wake(now);
  if (!socket_.empty()) read_batch();
  watches_socket_ = socket_.empty() && busy_until_ <= now;
  if (watches_socket_) read_reports();
  call_core([&](Engine& engine, ReceiveQueue&) { engine.flush(now); });
  require(!engine().has_ready_work(), "a flush leaves nothing ready");

  if (open()) {
    on_polled();
  } else if (now >= closes_by_ || !engine().serves(static_cast<const Terminal&>(*this))) {
    process_->engine.abort(static_cast<const Terminal&>(*this), Status::timed_out);
    kill();
  }
}

void Node::read_batch() {
  static std::array<Arrival, datagrams_per_read> arrivals;
  const std::size_t count = std::min(socket_.size(), arrivals.size());
  for (std::size_t i = 0; i < count; ++i) {
    Packet& packet = socket_[i];
    arrivals[i] = {.bytes = packet.bytes,
                   .route = {.peer = machine.names_senders ? address_of(packet.from) : Address{}},
                   .has_route = machine.names_senders,
                   .congestion_mark = packet.marked};
  }
  {
    const heap::Scope scope(&allocation_failures);
    process_->engine.receive(std::span(arrivals).first(count), network_.now());
  }
  for (std::size_t i = 0; i < count; ++i) {
    socket_charge_ -= charge_for(socket_.front());
    network_.recycle(std::move(socket_.front()));
    socket_.pop_front();
  }
  busy_until_ = network_.now() + machine.read_time * static_cast<std::int64_t>(count);
}

void Node::read_reports() {
  const std::vector<Packet> reports = std::exchange(reports_, {});
  const heap::Scope scope(&allocation_failures);
  process_->engine.receive({}, network_.now());
  for (const Packet& packet : reports) {
    process_->engine.on_fault({.kind = *packet.report,
                               .peer = address_of(packet.from),
                               .quoted = packet.bytes,
                               .largest_datagram = network_.weather.largest_datagram});
  }
}

MutableBytes Node::stage(std::size_t segment) {
  require(segment > 0 && segment <= largest_datagram, "a datagram fits the link");
  if (network_.random.chance(machine.busy_link / 4)) return {};
  return MutableBytes(staging).first(std::min(staging.size() / segment, most_segments) * segment);
}

SendOutcome Node::send(const Route& route, std::size_t length, std::size_t segment) {
  const heap::Scope scope(nullptr);
  if (std::min(length, segment) > machine.datagrams.largest) return {.too_big = true};
  if (network_.random.chance(machine.busy_link)) {
    length = network_.random.below(length) / segment * segment;
  }
  for (std::size_t at = 0; at < length && !muted_; at += segment) {
    network_.send(id_, node_at(route.peer),
                  Bytes(staging).subspan(at, std::min(segment, length - at)));
  }
  return {.bytes = length};
}

LinkLimits Node::limits() const {
  return {.largest_datagram = largest_datagram,
          .receive_room = machine.socket_buffer / 5 * 2,
          .least_charge = 512};
}

}  // namespace rdl::sim
