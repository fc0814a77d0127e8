#include "ops/connection.h"

namespace rdl {

Connection::Connection(EndpointKind kind) {
  if (kind == EndpointKind::connector) phase_ = Phase::connecting;
  if (kind == EndpointKind::listener) phase_ = Phase::expecting;
}

void Connection::prepare(RecordType type, Bytes data, Phase next) {
  data = data.first(std::min(data.size(), connection_data_limit));
  pending_ = std::make_unique<Pending>(Pending{type, Buffer(data.size())});
  copy_bytes(pending_->data.bytes().data(), data);
  phase_ = next;
}

bool Connection::write_record(Outlet& outlet) {
  if (!pending_) return false;
  const Bytes data = pending_->data.bytes();
  Pool<Piece>::Owned piece = outlet.make(
      {.type = pending_->type, .payload_size = static_cast<std::uint32_t>(data.size())});
  piece->payload = data;
  piece->copy = std::move(pending_->data);
  outlet.push(std::move(piece));
  pending_.reset();
  return true;
}

bool Connection::on_record(RecordType type, Bytes data, Outlet& outlet, Terminal& terminal) {
  if (phase_ != (type == RecordType::connect ? Phase::expecting : Phase::connecting)) return false;
  if (type == RecordType::connect) {
    phase_ = Phase::requested;
    number_ = ++outlet.stores().connection_requests;
    if (!terminal.on_connection_request({outlet.peer(), number_}, data)) reject({});
  } else if (type == RecordType::accept) {
    phase_ = Phase::established;
    terminal.on_connected(data);
  } else {
    phase_ = Phase::refused;
    terminal.on_disconnected(Status::rejected, data);
  }
  return true;
}

}  // namespace rdl
