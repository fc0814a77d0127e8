#pragma once

#include <algorithm>

#include "base/list.h"
#include "ops/limits.h"

// Credit for messages that may find no receive. It makes whatever enters a stream consumable
// without the application, so that replies never queue behind a blocked message.
namespace rdl {

class Intake;

constexpr std::size_t credit_cost(std::size_t first_part) {
  return first_part > envelope_payload ? first_part : 0;
}

// What a sender holds.
struct SendCredit {
  std::uint64_t bytes = 0;
  std::uint32_t stalls = 0;
  std::uint16_t envelopes = envelope_limit;
  bool asking : 1 = false;
  bool refused : 1 = false;  // The receiver is at its limit: send envelopes only.
  bool stalled = false;
};

// An endpoint's unexpected bytes, and its promises of more.
class CreditLedger {
 public:
  explicit CreditLedger(std::size_t limit) : limit_(limit) {}

  std::size_t committed() const { return committed_; }
  std::size_t available() const { return limit_ - committed_; }

  // What may be granted ahead of need. The other half is kept for senders that ask.
  std::size_t spare() const { return available() - std::min(available(), limit_ / 2); }
  bool is_plentiful() const { return committed_ < limit_ / 4; }

  void commit(std::size_t bytes) { committed_ += bytes; }
  void release(std::size_t bytes) { committed_ -= bytes; }

  List<Intake, CreditLedger> holders;  // Least recently granted first.

 private:
  std::size_t limit_;
  std::size_t committed_ = 0;
};

}  // namespace rdl
