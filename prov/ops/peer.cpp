#include "ops/peer.h"

#include <boost/intrusive/parent_from_member.hpp>
#include <new>
#include <utility>

namespace rdl {
namespace {

// Short enough that a closed port shows within a second.
constexpr Duration busy_probe_period = 250ms;
// Requests, message bodies and read replies each write this much before the next has its turn.
constexpr std::size_t turn_size = 64 * kibibyte;
constexpr unsigned turn_count = 3;
// Gathering more than one send call takes gains nothing.
constexpr std::size_t gather_limit = 48 * kibibyte;
constexpr std::size_t typical_head_size = 32;

}  // namespace

Peer::Peer(TransportContext& transport, const Route& route, Pools& pools,
           std::uint32_t backlog_limit, EndpointCallbacks& callbacks)
    : session_(transport, route),
      backlog_limit_(backlog_limit),
      writer_(session_, pools),
      receiver_(writer_, callbacks) {
  const EndpointKind kind = transport.config().kind;
  if (kind != EndpointKind::datagram) binding_.connection = std::make_unique<Connection>(kind);
  join_account(callbacks);
}

Peer& Peer::of(Session& session) {
  return *boost::intrusive::get_parent_from_member(&session, &Peer::session_);
}

void Peer::join_account(EndpointCallbacks& callbacks) noexcept {
  binding_.callbacks = &callbacks;
  ++callbacks.account.sessions;
  callbacks.account.newest = this;
}

void Peer::leave_account() noexcept {
  Account& account = binding_.callbacks->account;
  --account.sessions;
  if (account.newest == this) account.newest = nullptr;
}

void Peer::move_to(EndpointCallbacks& callbacks) noexcept {
  leave_account();
  join_account(callbacks);
  receiver_.set_callbacks(callbacks);
}

Peer::Work& Peer::work() {
  if (!work_) work_ = std::make_unique<Work>(*this);
  return *work_;
}

PeerStatistics Peer::statistics() const {
  PeerStatistics result = session_.statistics();
  if (writer_.has_moved()) writer_.move->path->add_to(result);
  result.credit_stalls = credit_.stalls;
  result.unexpected_bytes = receiver_.unexpected_bytes();
  return result;
}

Posted Peer::post(const Request& request) {
  if (!takes_posts()) return Posted::not_connected;
  SendQueue& send_queue = work().send_queue;
  const bool verifies = stale_ && session_.state() == Session::State::open;
  const Posted posted = send_queue.add(request, verifies || send_queue.holds_back());
  if (posted != Posted::accepted) return posted;
  stale_ = false;
  // A report of loss cannot speak for sends that come after it.
  loss_reported_ = false;
  if (verifies) session_.verify();
  return posted;
}

bool Peer::post_ahead(const Request& request, std::uint64_t burst) {
  if (!work_ || work_->burst == burst || request.more || writer_.has_moved()) return false;
  // Nothing else may take the next place in the stream.
  if (!takes_posts() || stale_ || binding_.has_connection_record() || work_->responder.has_reads())
    return false;
  const Bytes payload = request.source.run_at(0, request.source.size());
  const std::optional<Record> record = work_->send_queue.preview(request);
  if (!record || payload.size() < record->payload_size) return false;
  const bool prompt =
      request.level != CompletionLevel::buffer_free || request.fence || payload.size() > copy_limit;
  const std::optional<PacketRun> run = session_.send_ahead({*record, payload, prompt});
  if (!run) return false;

  work_->burst = burst;
  bool added = false;
  try {
    added = post(request) == Posted::accepted;
    work_->send_queue.write_request();
    session_.on_caught_up(*run);
  } catch (const std::bad_alloc&) {
    // It has left, so it can no longer be refused.
    session_.fail(Status::no_memory);
    if (!added)
      request.sink->complete(
          {request.op_context, Status::no_memory, &session_.address(), payload.size()});
  }
  return true;
}

bool Peer::gathers(const Request& request, std::uint64_t burst) {
  const bool follows = std::exchange(work_->burst, burst) == burst && !writer_.has_moved();
  work_->gathered += request.source.size() + typical_head_size;
  if ((follows || request.more) && work_->gathered < gather_limit) return true;
  work_->gathered = 0;
  return false;
}

bool Peer::cancel(const CompletionSink& sink, void* context) noexcept {
  if (!work_ || !work_->send_queue.cancel(sink, context)) return false;
  session_.wake();
  return true;
}

void Peer::leave() noexcept {
  if (!binding_.is_closing()) binding_.presence = PeerBinding::Presence::closing;
  session_.wake();
}

template <typename Visitor>
void Peer::for_each_frame(Visitor visit) {
  const auto* local = writer_.has_moved() ? &writer_.move->path->sender().frames() : nullptr;
  for (const List<Frame, Frame>* frames : {session_.frames(), local}) {
    if (!frames) continue;
    for (Frame& frame : *frames) visit(static_cast<TxFrame&>(frame));
  }
}

void Peer::revoke_references() const noexcept {
  if (LocalPath* path = local_path()) path->sender().revoke_references();
}

void Peer::on_exit(EndpointCallbacks& callbacks) noexcept {
  leave_account();
  join_account(callbacks);
  binding_.presence = PeerBinding::Presence::exited;
  session_.wake();
  if (!work_) return;
  revoke_references();
  // Only a peer without metered credit is told this offset, and it has no local path.
  std::optional<Offset> first_filler;
  for_each_frame([&](TxFrame& frame) {
    if (!frame.is_borrowed()) return;
    writer_.fill(frame);
    if (!first_filler) first_filler = frame.begin;
  });
  if (session_.frames()) {
    try {
      session_.on_exit(first_filler);
    } catch (const std::bad_alloc&) {
      session_.fail(Status::no_memory);
    }
  }
  work_->send_queue.on_exit();
  work_->responder.abandon_reads();
}

void Peer::unpin(Region& region) noexcept {
  bool is_first = true;
  for_each_frame([&](TxFrame& frame) {
    if (frame.pinned != &region) return;
    if (std::exchange(is_first, false)) revoke_references();
    frame.pinned = nullptr;
    --region.pins;
    try {
      frame.copy = Buffer(frame.payload.size());
      copy_bytes(frame.copy.bytes().data(), frame.payload);
      frame.payload = frame.copy.bytes();
    } catch (const std::bad_alloc&) {
      session_.fail(Status::no_memory);
    }
  });
}

// Before the first record in either direction.
void Peer::adopt_features() {
  if (credit_.metered || !session_.agreement().features.has(Feature::metered_credit)) return;
  credit_ = {.slots = slot_floor, .metered = true};
  receiver_.start_metering();
}

Status Peer::on_datagram(IncomingDatagram& datagram) {
  adopt_features();
  const Status status = session_.on_datagram(datagram);
  collect_acks();
  if (status != Status::ok || datagram.stream_bytes.empty()) return status;
  const RecordDispatcher& dispatcher = work().dispatcher;
  StreamInput input = session_.input(datagram);
  for (Bytes bytes = input.next({}); !bytes.empty();
       bytes = input.next(dispatcher.landing_place())) {
    if (!read(bytes, Source::network)) return Status::protocol_error;
  }
  return Status::ok;
}

bool Peer::read(Bytes bytes, Source source) {
  RecordDispatcher& dispatcher = work_->dispatcher;
  while (!bytes.empty()) {
    if (!dispatcher.is_inside_payload()) {
      if (source == Source::network && writer_.move && writer_.move->peer_has_moved) return false;
      const RecordReader::Result result = dispatcher.read_head(bytes);
      if (result != RecordReader::Result::complete)
        return result == RecordReader::Result::needs_more;
      const Record& record = dispatcher.record();
      work_->needs_service |= record.type != RecordType::message || record.has(Record::announced);
      if (record.type >= RecordType::host) [[unlikely]] {
        if (!on_move_record(record)) return false;
        continue;
      }
      if (record.type != RecordType::message) {
        // It may rely on what its datagram acknowledges, or call for something to be sent.
        session_.apply_deferred_ack();
        collect_acks();
      }
      if (!dispatcher.begin_record()) return false;
    }
    if (!dispatcher.read_payload(bytes)) return false;
  }
  return true;
}

void Peer::collect_acks() noexcept {
  while (Frame* frame = session_.pop_acked_frame()) retire(*frame, Status::ok);
  if (writer_.move) collect_local_acks();
  if (work_ && work_->send_queue.holds_back() && !session_.is_verifying())
    work_->send_queue.release_held();
}

void Peer::retire(Frame& done, Status status) noexcept {
  auto& frame = static_cast<TxFrame&>(done);
  Operation* operation = frame.operation;
  // The pin goes first: the job may hold the last reference to the region.
  if (frame.pinned) --std::exchange(frame.pinned, nullptr)->pins;
  if (work_ && !operation)
    work_->responder.on_frame_done(frame, status == Status::ok ? binding_.callbacks : nullptr);
  writer_.retire(frame);
  if (operation) work_->send_queue.on_frame_done(*operation, status);
}

Status Peer::service() {
  adopt_features();
  session_.apply_deferred_ack();
  collect_acks();
  if (!session_.has_failed()) {
    if (session_.state() == Session::State::open) receiver_.on_service();
    report_loss();
    close_if_done();
  }
  if (const Status status = session_.start_service(); status != Status::ok) return status;
  if (session_.state() == Session::State::open) {
    do {
      while (!writer_.has_moved() && session_.wants_records() && write_record()) {
      }
    } while (session_.send_batch());
  }
  if (writer_.has_moved()) {
    if (const Status status = serve_local_path(); status != Status::ok) return status;
  }
  const Status status = session_.finish_service(idle_probe_period());
  if (session_.is_idle()) work_.reset();
  return status;
}

void Peer::close_if_done() {
  if (!binding_.is_closing() && !binding_.is_in(Connection::Phase::refused)) return;
  const bool open = session_.state() == Session::State::open;
  if (open && work_ && !std::exchange(work_->parted, true)) work_->send_queue.part();
  const bool owes = (open && binding_.has_connection_record()) || writer_.owes_answers() ||
                    (work_ && (work_->send_queue.owes() || work_->responder.has_reads())) ||
                    (local_path() && local_path()->sender().awaits_unframed_ack());
  if (!owes || session_.is_cut_short())
    session_.close(work_ && work_->dispatcher.has_taken_operations());
}

// Zero if nothing is awaited from the peer.
Duration Peer::idle_probe_period() const {
  const bool busy = work_ && (!work_->send_queue.empty() || work_->responder.busy() ||
                              work_->dispatcher.is_inside_record());
  const bool is_busy_locally = writer_.has_moved() && writer_.move->path->is_busy();
  if (busy || is_busy_locally || receiver_.awaits_bodies() || !binding_.is_established())
    return busy_probe_period;
  return binding_.connection ? binding_.callbacks->keep_alive_period() : Duration::zero();
}

bool Peer::write_turn(unsigned turn) {
  if (turn == 0) return work_->send_queue.write_request();
  return turn == 1 ? work_->send_queue.write_body() : work_->responder.write_reply();
}

bool Peer::write_record() {
  if (binding_.connection && binding_.connection->write_record(writer_)) return true;
  if (move_step_ == MoveStep::unstarted && binding_.is_established()) [[unlikely]] {
    start_move();
    return true;
  }
  if (!work_ || !(work_->send_queue.has_records() || work_->responder.has_reads())) return false;
  const Offset before = writer_.end();
  for (unsigned tries = 0; tries <= turn_count; ++tries) {
    if (work_->turn_bytes < turn_size && write_turn(work_->turn)) {
      work_->turn_bytes += writer_.end() - before;
      return true;
    }
    work_->turn = (work_->turn + 1) % turn_count;
    work_->turn_bytes = 0;
  }
  return false;
}

void Peer::report_loss() noexcept {
  const Status loss = work_ ? work_->send_queue.take_loss() : Status::ok;
  if (loss != Status::ok && !std::exchange(loss_reported_, true))
    binding_.callbacks->on_sends_lost(session_.address(), loss);
}

bool Peer::on_end(Status cause) noexcept {
  bool acked = false;
  while (Frame* frame = session_.pop_frame_at_end(acked))
    retire(*frame, acked ? Status::ok : cause);
  end_local_path(cause);
  receiver_.on_session_end(cause);
  if (binding_.connection) binding_.connection->on_session_end();
  credit_ = {};
  const bool replaced = cause == Status::peer_restarted || cause == Status::peer_closed;
  const bool goes_on = work_ && work_->send_queue.holds_back() && replaced;
  if (work_) {
    work_->responder.on_session_end();
    if (!goes_on) work_->send_queue.release_held();
    work_->send_queue.fail(cause);
    work_->send_queue.release_held();
    work_->dispatcher.on_session_end();
    work_->parted = false;
  }
  report_loss();
  loss_reported_ = false;
  const bool awaited = binding_.is_in(Connection::Phase::connecting) ||
                       binding_.is_in(Connection::Phase::established);
  if (awaited && !binding_.is_closing()) binding_.callbacks->on_disconnected(cause, {});
  return goes_on;
}

}  // namespace rdl
