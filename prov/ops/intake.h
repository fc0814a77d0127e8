#pragma once

#include "ops/outlet.h"

namespace rdl {

// One peer's incoming messages, and the credit that this side has given it.
// Methods that give false have found the peer breaking the protocol.
class Intake : public ListHook<CreditLedger> {
 public:
  explicit Intake(Outlet& outlet) : outlet_(outlet) {}

  bool awaits_bodies() const { return !pulled_.empty(); }
  bool has_matched_messages() const {
    return awaits_bodies() || (!held_.empty() && held_.back()->taken);
  }
  std::size_t unexpected_bytes() const;

  // The short way for a message that a receive awaits. False if it must take the long one.
  [[nodiscard]] bool deliver_whole(const Record& record, Bytes payload, Inbox& inbox);

  // Both begin a record, and give the message that its payload is for, if it has one. Null stands
  // for false.
  [[nodiscard]] Message* on_message(const Record& record, Inbox& inbox);
  [[nodiscard]] Message* on_body(const Record& record);

  [[nodiscard]] bool on_want(std::uint64_t bytes);
  [[nodiscard]] bool on_give_back(std::uint64_t bytes);

  // Returns the envelopes that waited for an earlier grant to be acknowledged.
  void on_service() noexcept;
  void on_taken(Message& message, Status refusal) noexcept;
  void on_session_end(Status cause) noexcept;

 private:
  bool is_within_credit(const Record& message) const;
  std::size_t spend_credit(const Record& message);
  // What to keep granted. It grows each time the peer must ask, or runs low.
  std::size_t appetite() const { return appetite_kibibytes_ * kibibyte; }
  bool envelopes_are_due() const;
  void grant(std::size_t bytes, std::uint8_t flags) noexcept;
  void top_up() noexcept;
  void recall_from_others() noexcept;

  Outlet& outlet_;
  List<Message, Intake> held_;    // Not yet taken, or only their first part is to come.
  List<Message, Intake> pulled_;  // In the order of their pulls.
  std::size_t granted_ = 0;
  std::uint16_t appetite_kibibytes_ = 0;
  std::uint16_t envelopes_left_ = envelope_limit;  // As the peer sees it.
  std::uint16_t envelopes_freed_ = 0;
  bool refused_ = false;
};

}  // namespace rdl
