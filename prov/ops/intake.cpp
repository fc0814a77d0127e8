#include "ops/intake.h"

#include "ops/receive_queue.h"

namespace rdl {
namespace {

constexpr std::size_t least_appetite = 16 * kibibyte;
constexpr std::size_t steady_appetite = 4 * mebibyte;
constexpr std::size_t largest_appetite = 16 * mebibyte;
// Freed envelopes are reported this many at a time, unless the peer is about to run out.
constexpr std::uint32_t envelope_batch = 1024;
constexpr unsigned recalls_per_want = 16;

}  // namespace

std::size_t Intake::unexpected_bytes() const {
  std::size_t bytes = 0;
  for (const Message& message : held_)
    bytes += message.waiting ? credit_cost(message.first_part) : 0;
  return bytes;
}

bool Intake::is_within_credit(const Record& message) const {
  return envelopes_left_ > 0 && credit_cost(message.payload_size) <= granted_;
}

// Gives the bytes that it cost.
std::size_t Intake::spend_credit(const Record& message) {
  const std::size_t cost = credit_cost(message.payload_size);
  --envelopes_left_;
  granted_ -= cost;
  return cost;
}

bool Intake::deliver_whole(const Record& record, Bytes payload, Inbox& inbox) {
  if (record.has(Record::announced) || !is_within_credit(record)) return false;
  Stores& stores = outlet_.stores();
  const WholeMessage message{.tagged = record.has(Record::tagged),
                             .ordered = stores.kind != EndpointKind::datagram,
                             .tag = record.tag,
                             .data = record.remote_data(),
                             .source = outlet_.peer(),
                             .payload = payload};
  if (!ReceiveQueue::deliver_whole(message, inbox)) return false;
  stores.ledger.release(spend_credit(record));
  ++envelopes_freed_;
  top_up();
  return true;
}

Message* Intake::on_message(const Record& record, Inbox& inbox) {
  const bool announced = record.has(Record::announced);
  if (!is_within_credit(record)) return nullptr;
  if (announced && record.amount < record.payload_size) return nullptr;

  Stores& stores = outlet_.stores();
  Message& message = *stores.messages.make(stores, *this, outlet_.peer()).release();
  const std::size_t cost = spend_credit(record);
  message.tagged = record.has(Record::tagged);
  message.tag = record.tag;
  message.data = record.remote_data();
  message.first_part = message.expected = record.payload_size;
  message.length = announced ? record.amount : record.payload_size;
  message.id = record.id;
  message.announced = announced;
  message.ordered = stores.kind != EndpointKind::datagram;
  held_.push_back(message);
  try {
    ReceiveQueue::offer(message, inbox);
  } catch (const std::bad_alloc&) {
    stores.ledger.release(cost);
    message.destroy();
    throw;
  }
  top_up();
  return &message;
}

Message* Intake::on_body(const Record& record) {
  for (Message& message : pulled_) {
    if (message.id != record.id) continue;
    return record.payload_size <= message.expected - message.arrived ? &message : nullptr;
  }
  return nullptr;
}

void Intake::on_taken(Message& message, Status refusal) noexcept {
  ++envelopes_freed_;
  if (message.announced && refusal != Status::ok) {
    outlet_.send(
        {.type = RecordType::reply, .flags = Record::last, .status = refusal, .id = message.id});
  } else if (message.announced) {
    const std::size_t rest = message.expected - message.first_part;
    outlet_.send({.type = RecordType::pull, .id = message.id, .amount = rest});
    if (rest > 0) {
      List<Message, Intake>::remove(message);
      pulled_.push_back(message);
    }
  }
  top_up();
}

void Intake::grant(std::size_t bytes, std::uint8_t flags) noexcept {
  CreditLedger& ledger = outlet_.stores().ledger;
  if (bytes > 0) {
    ledger.commit(bytes);
    granted_ += bytes;
    refused_ = false;
    List<Intake, CreditLedger>::remove(*this);
    ledger.holders.push_back(*this);
  }
  envelopes_left_ += envelopes_freed_;
  outlet_.send({.type = RecordType::grant,
                .flags = flags,
                .id = std::exchange(envelopes_freed_, {}),
                .amount = bytes});
}

// Small grants go one at a time, or each message would cost both sides a send call from then on.
bool Intake::envelopes_are_due() const {
  return envelopes_freed_ >= envelope_batch ||
         (envelopes_freed_ > 0 && envelopes_left_ < envelope_batch &&
          !outlet_.has_own_records_under_way());
}

void Intake::on_service() noexcept {
  if (envelopes_are_due()) grant(0, 0);
}

void Intake::top_up() noexcept {
  const CreditLedger& ledger = outlet_.stores().ledger;
  std::size_t target = std::min(appetite(), (ledger.spare() + granted_) / 2);
  if (refused_) {
    // A little, once there is room again, has the peer go back to asking.
    const bool room = ledger.spare() > 0 || ledger.available() >= 2 * record_payload_limit;
    target = room ? granted_ + 1 : 0;
  }
  const bool low = target > granted_ && (refused_ || granted_ < target / 2);
  if (low || envelopes_are_due()) grant(low ? target - granted_ : 0, 0);
  // Each grant costs a send call, so a steady sender gets larger ones while memory is plentiful.
  if (low && ledger.is_plentiful() && appetite() < steady_appetite) appetite_kibibytes_ *= 2;
}

bool Intake::on_want(std::uint64_t bytes) {
  if (bytes == 0 || bytes > record_payload_limit) return false;
  const CreditLedger& ledger = outlet_.stores().ledger;
  appetite_kibibytes_ = static_cast<std::uint16_t>(
      std::clamp(4 * std::max(appetite(), bytes), least_appetite, largest_appetite) / kibibyte);
  if (ledger.spare() < appetite()) recall_from_others();
  refused_ = ledger.available() < bytes;
  const std::size_t ahead = std::min(appetite(), ledger.spare() / 2);
  grant(refused_ ? 0 : std::max<std::size_t>(bytes, ahead), Record::answers);
  return true;
}

void Intake::recall_from_others() noexcept {
  unsigned recalls = 0;
  for (Intake& holder : outlet_.stores().ledger.holders) {
    if (&holder == this) continue;
    List<Intake, CreditLedger>::remove(holder);
    if (holder.granted_ == 0) continue;
    holder.appetite_kibibytes_ = 0;
    holder.outlet_.send({.type = RecordType::recall});
    if (++recalls == recalls_per_want) return;
  }
}

bool Intake::on_give_back(std::uint64_t bytes) {
  if (bytes > granted_) return false;
  granted_ -= bytes;
  outlet_.stores().ledger.release(bytes);
  return true;
}

void Intake::on_session_end(Status cause) noexcept {
  while (Message* message = pulled_.front()) message->on_session_end(cause);
  while (Message* message = held_.front()) message->on_session_end(cause);
  List<Intake, CreditLedger>::remove(*this);
  outlet_.stores().ledger.release(std::exchange(granted_, 0));
  appetite_kibibytes_ = envelopes_freed_ = 0;
  envelopes_left_ = envelope_limit;
  refused_ = false;
}

}  // namespace rdl
