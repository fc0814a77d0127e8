#pragma once

#include <algorithm>

#include "base/list.h"
#include "ops/limits.h"

// Credit for messages that may find no receive. It makes whatever enters a stream consumable
// without the application, so that replies never queue behind a blocked message.
namespace rdl {

class MessageReceiver;

// How far `amount` lies above `level`, or zero.
constexpr std::size_t excess(std::size_t amount, std::size_t level) {
  return amount - std::min(amount, level);
}

constexpr std::size_t credit_cost(std::size_t first_part) {
  return first_part > inline_payload ? first_part : 0;
}

// What a sender holds. Every idle peer has one, so it is small.
struct SendCredit {
  std::uint64_t bytes = 0;
  std::uint32_t stalls = 0;
  std::uint16_t slots = slot_limit;
  bool asking : 1 = false;
  bool refused : 1 = false;  // The receiver is at its limit: announce messages without payload.
  bool asking_for_slots : 1 = false;
  bool metered : 1 = false;  // Feature::metered_credit.
  bool stalled : 1 = false;

  bool covers(std::size_t first_part) const {
    return slots > 0 && credit_cost(first_part) <= bytes;
  }
};

// An endpoint's unexpected messages, and its promises of more.
class CreditLedger {
 public:
  void set_limit(std::size_t limit) { limit_ = limit; }
  bool is_empty() const { return bytes_ + slots() == 0; }

  std::size_t available() const { return excess(limit_, committed()); }
  // What may be granted ahead of need. The other half is kept for senders that ask.
  std::size_t spare() const { return excess(available(), limit_ / 2); }
  bool is_plentiful() const { return committed() < limit_ / 4; }
  std::size_t floor() const { return std::min(byte_floor, limit_); }
  std::size_t available_for_parting() const { return excess(limit_ + parting_reserve, bytes_); }
  void commit(std::size_t bytes) { bytes_ += bytes; }
  void release(std::size_t bytes) { bytes_ -= bytes; }

  std::size_t available_slots(bool parting) const {
    const std::size_t limit = limit_ + (parting ? parting_reserve : 0);
    return excess(free_slots, slots()) + excess(limit, committed()) / slot_cost;
  }
  // What may be granted ahead of need.
  std::size_t spare_slots() const {
    const std::size_t pool = free_slots + std::min(limit_ / 8 / slot_cost, free_slots);
    return std::min(available_slots(false), excess(pool, promised_slots_));
  }
  // A peer's unspent slots, of which those above its floor count.
  void on_promise_changed(std::size_t before, std::size_t after) {
    promised_slots_ += excess(after, slot_floor) - excess(before, slot_floor);
  }
  void on_message_kept() { ++waiting_messages_; }
  void on_kept_message_taken() { --waiting_messages_; }

  List<MessageReceiver, CreditLedger> holders;  // Least recently granted first.

 private:
  // Not counted, so that a small limit still lets a lone peer's later tags be matched.
  static constexpr std::size_t free_slots = slot_limit;

  std::size_t slots() const { return waiting_messages_ + promised_slots_; }
  std::size_t committed() const { return bytes_ + slot_cost * excess(slots(), free_slots); }

  std::size_t limit_ = 0;
  std::size_t bytes_ = 0;  // Held or promised.
  std::size_t waiting_messages_ = 0;
  std::size_t promised_slots_ = 0;
};

}  // namespace rdl
