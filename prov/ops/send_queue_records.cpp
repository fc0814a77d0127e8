// How the send queue turns operations into records, within the peer's credit.
#include "ops/send_queue.h"

namespace rdl {
namespace {

static_assert(std::max(eager_limit, bulk_record_size) <= record_payload_limit);

// These take a Request or an Operation. A send that leaves ahead of its Operation is resent from
// that, so both must give the same bytes.
Record record_for(RecordType type, const auto& work) {
  Record record{.type = type, .context = work.context};
  if (work.data && work.kind != OpKind::read) {
    record.flags |= Record::with_data;
    record.data = *work.data;
  }
  return record;
}

Record message_record(const auto& send, std::size_t first_part) {
  Record record = record_for(RecordType::message, send);
  if (send.kind == OpKind::tagged_send) record.flags |= Record::tagged;
  if (first_part < send.source.size() || send.level == CompletionLevel::matched)
    record.flags |= Record::announced;
  record.payload_size = static_cast<std::uint32_t>(first_part);
  record.amount = send.source.size();
  record.tag = send.tag;
  return record;
}

}  // namespace

bool SendQueue::may_start(bool fence) const {
  // A close discards the sends that are incomplete, so they no longer hold up a fence.
  return started_ < started_limit && (!fence || (parting_ ? accesses_ : incomplete_) == 0);
}

std::optional<Record> SendQueue::preview(const Request& request) const {
  if (!request.is_send() || queued_ > 0 || has_records()) return std::nullopt;
  const Admission admission = admit(request);
  const std::size_t first = eager_size(request.source.size());
  Record record = message_record(request, first);
  if (!admission.accepted || !may_start(request.fence) || !credit_.covers(first) ||
      record.has(Record::announced))
    return std::nullopt;
  if (!admission.owed) record.flags |= writer_.borrowed_flag();
  return record;
}

bool SendQueue::send_unframed(const Request& request, LocalSender& sender) {
  constexpr std::size_t largest_head = 24;
  if (!admit(request).done_at_once) return false;
  const std::optional<Record> record = preview(request);
  const std::size_t size = request.source.size();
  const MutableBytes room = record ? sender.reserve_unframed(largest_head + size) : MutableBytes{};
  if (room.empty()) return false;
  const std::size_t head_size = record->encode(room);
  request.source.read(0, room.subspan(head_size, size));
  sender.send_unframed(head_size + size);
  credit_.bytes -= credit_cost(size);
  --credit_.slots;
  credit_.stalled = false;
  request.sink->complete(
      {.op_context = request.op_context, .peer = &writer_.peer(), .length = size});
  return true;
}

bool SendQueue::write_request() {
  Operation* operation = backlog_.front();
  if (!operation) return false;
  if (operation->started) {
    frame(*operation, {.type = RecordType::write_body}, bulk_record_size);
    return true;
  }
  if (!may_start(operation->fence)) return false;
  if (operation->is_send()) {
    const std::optional<std::size_t> first = first_part(*operation);
    if (first) start_send(*operation, *first);
    return first.has_value();
  }
  if (accesses_ >= remote_access_limit) return false;
  start_access(*operation);
  return true;
}

bool SendQueue::write_body() {
  Operation* operation = bodies_.front();
  if (!operation) return false;
  frame(*operation, {.type = RecordType::message_body, .id = operation->id}, bulk_record_size);
  return true;
}

void SendQueue::note_stall() {
  if (credit_.stalled) return;
  credit_.stalled = true;
  ++credit_.stalls;
  ++writer_.session().transport().statistics().credit_stalls;
}

// Empty while the send must wait for credit.
std::optional<std::size_t> SendQueue::first_part(const Operation& operation) {
  const std::size_t first = eager_size(operation.source.size());
  if (credit_.covers(first)) return first;
  if (credit_.slots > 0) {
    if (credit_.refused) return 0;
    if (!credit_.asking) writer_.push(writer_.make({.type = RecordType::want, .amount = first}));
    credit_.asking = true;
    // A long message needs a receive anyway. A short one should complete without, if it can.
    if (first < operation.source.size()) return 0;
  } else if (credit_.metered && !credit_.asking_for_slots) {
    writer_.push(
        writer_.make({.type = RecordType::want, .flags = Record::slots, .amount = queued_}));
    credit_.asking_for_slots = true;
  }
  note_stall();
  return std::nullopt;
}

void SendQueue::on_grant(const Record& record) {
  credit_.bytes += record.amount;
  credit_.slots =
      static_cast<std::uint16_t>(std::min(std::size_t{credit_.slots} + record.id, slot_limit));
  if (record.id > 0) credit_.asking_for_slots = false;
  if (record.amount > 0) credit_.refused = false;
  if (record.has(Record::answers)) {
    credit_.asking = false;
    credit_.refused = record.amount == 0;
  }
}

// Keeps what the next send needs, or a recall right after each grant could starve it.
void SendQueue::on_recall() {
  if (const std::size_t kept = std::max(slot_floor, queued_);
      credit_.metered && credit_.slots > kept) {
    writer_.push(writer_.make(
        {.type = RecordType::give_back, .flags = Record::slots, .amount = credit_.slots - kept}));
    credit_.slots = static_cast<std::uint16_t>(kept);
  }
  const Operation* next = backlog_.front();
  const std::size_t needed = next && next->is_send() ? eager_size(next->source.size()) : 0;
  if (credit_.bytes <= needed) return;
  writer_.push(writer_.make({.type = RecordType::give_back, .amount = credit_.bytes - needed}));
  credit_.bytes = needed;
}

void SendQueue::start(Operation& operation, Record& record, bool awaits_reply) {
  if (awaits_reply) {
    do {
      operation.id = ++last_id_;
    } while (find(operation.id));
    awaited_.insert(operation, operation.id);
    operation.awaits_reply = true;
    if (!operation.is_send()) ++accesses_;
  }
  operation.started = true;
  --queued_;
  ++started_;
  if (operation.sink) ++incomplete_;
  record.id = operation.id;
}

void SendQueue::start_send(Operation& operation, std::size_t first) {
  Record record = message_record(operation, first);
  start(operation, record, record.has(Record::announced));
  credit_.bytes -= credit_cost(first);
  --credit_.slots;
  credit_.stalled = false;
  operation.frame_end = first;
  frame(operation, record, first);
}

void SendQueue::start_access(Operation& operation) {
  Record record = record_for(RecordType::atomic, operation);
  record.atomic_type = operation.atomic_type;
  record.atomic_op = operation.atomic_op;
  record.targets = operation.targets;
  if (operation.kind == OpKind::write) record.type = RecordType::write;
  if (operation.kind == OpKind::read) record.type = RecordType::read;
  if (operation.kind == OpKind::fetching_atomic) record.flags |= Record::fetches;
  start(operation, record, true);
  operation.frame_end = operation.source.size();
  frame(operation, record, bulk_record_size);
}

// Writes the record with up to `size` more bytes of the operation's source.
void SendQueue::frame(Operation& operation, Record record, std::size_t size) {
  const std::size_t end = std::min(operation.framed + size, operation.frame_end);
  record.payload_size = static_cast<std::uint32_t>(end - operation.framed);
  if (operation.borrows()) record.flags |= writer_.borrowed_flag();
  const bool last = end == operation.frame_end;

  for (Pool<TxFrame>::Owned tx_frame = writer_.make(record);;
       tx_frame = writer_.pools().make<TxFrame>()) {
    tx_frame->operation = &operation;
    tx_frame->payload = operation.source.run_at(operation.framed, end - operation.framed);
    tx_frame->prompt = last && operation.sink && !operation.awaits_reply;
    operation.framed += tx_frame->payload.size();
    writer_.push(std::move(tx_frame));
    if (operation.framed == end) break;
  }
  if (!last) return;
  operation.framing = false;
  Operations::remove(operation);
  waiting_.push_back(operation);
}

}  // namespace rdl
