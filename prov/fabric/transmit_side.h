#pragma once

#include "fabric/side.h"
#include "ops/request.h"

namespace rdl {

class TransmitSide final : public Side, public ListHook<TransmitSide> {
 public:
  explicit TransmitSide(Station& station);

  // Takes the lock. The caller has filled in what the operation does, and the ticket's context and
  // entry flags. Gives 0 or -FI_EAGAIN, and throws Failure.
  ssize_t post(fi_addr_t destination, Request& request, Manner manner);

  bool cancel(void* context) noexcept;
  void report_lost_sends(const Address& peer, Status cause) noexcept;
  using Side::silence;

  void complete(const Completion& completion) noexcept override;

 private:
  Level level_for(std::uint64_t flags) const;
  ssize_t hold(const Address& peer, const Request& request, Manner manner);
};

}  // namespace rdl
