#pragma once

#include <memory>

#include "fabric/shared_context.h"

namespace rdl {

// What fi_endpoint opens.
class Endpoint final : public Portal {
 public:
  Endpoint(Domain& domain, const fi_info& info, void* context);
  ~Endpoint() override;

 private:
  bool bind_shared_context(fid& other) override;

  Options options_;
  Use<SharedTransmitContext> shared_transmitter_;
  Use<SharedReceiveContext> shared_receiver_;
  std::unique_ptr<Station> station_;
  TransmitSide transmitter_;
};

}  // namespace rdl
