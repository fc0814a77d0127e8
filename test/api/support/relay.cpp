#include "api/support/relay.h"

namespace api {

Relay::Relay(Endpoint& a, Endpoint& b, Rule rule)
    : a_name_(a.name()), b_name_(b.name()), rule_(std::move(rule)), thread_([this] { run(); }) {
  a.meet(name());
  b.meet(name());
}

Relay::~Relay() {
  stopping_ = true;
  socket_.send({}, name());
  thread_.join();
}

std::vector<Relay::Datagram> Relay::recording() const {
  const std::scoped_lock lock(mutex_);
  return recording_;
}

void Relay::deliver(const Datagram& datagram) const {
  socket_.send(datagram.bytes, datagram.destination == Side::a ? a_name_ : b_name_);
}

void Relay::run() {
  Buffer from;
  Datagram datagram{};
  while (!stopping_) {
    if (!socket_.receive(datagram.bytes, &from, 100) || stopping_) continue;
    datagram.destination = from == a_name_ ? Side::b : Side::a;
    {
      const std::scoped_lock lock(mutex_);
      recording_.push_back(datagram);
    }
    if (!rule_ || rule_(datagram)) deliver(datagram);
    ++datagram.number;
  }
}

}  // namespace api
