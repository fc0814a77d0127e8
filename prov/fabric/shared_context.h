#pragma once

#include "fabric/portal.h"

namespace rdl {

// Transmit queues belong to peers, not to endpoints, so there is nothing to share but the handle.
class SharedTransmitContext final : public Object {
 public:
  SharedTransmitContext(Domain& domain, const fi_tx_attr* attributes, void* context);

  fid_stx* handle() { return &face_.c; }
  Domain& domain() const { return *domain_; }
  Options& options() { return options_; }

  int control(int command, void*) override { return command == FI_ENABLE ? 0 : -FI_ENOSYS; }

 private:
  Face<fid_stx> face_;
  Use<Domain> domain_;
  Options options_;
};

class SharedReceiveContext final : public Portal {
 public:
  SharedReceiveContext(Domain& domain, const fi_rx_attr* attributes, void* context);
  ~SharedReceiveContext() override;

 private:
  Options options_;
  ReceiveSide side_;
};

}  // namespace rdl
