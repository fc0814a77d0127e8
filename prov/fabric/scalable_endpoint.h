#pragma once

#include <memory>
#include <vector>

#include "fabric/portal.h"

namespace rdl {

// One address and port for several contexts, which the application opens one by one.
class ScalableEndpoint final : public Portal {
 public:
  ScalableEndpoint(Domain& domain, const fi_info& info, void* context);
  ~ScalableEndpoint() override;

 private:
  friend class TransmitContext;
  friend class ReceiveContext;

  Options options_;
  // Which contexts are open.
  std::vector<bool> transmitters_;
  std::vector<bool> receivers_;
  std::unique_ptr<Station> station_;
};

class TransmitContext final : public Portal {
 public:
  TransmitContext(ScalableEndpoint& endpoint, std::size_t index, const fi_tx_attr* attributes,
                  void* context);
  ~TransmitContext() override;

 private:
  Use<ScalableEndpoint> endpoint_;
  std::size_t index_;
  Options options_;
  TransmitSide side_;
};

class ReceiveContext final : public Portal {
 public:
  ReceiveContext(ScalableEndpoint& endpoint, std::size_t index, const fi_rx_attr* attributes,
                 void* context);
  ~ReceiveContext() override;

 private:
  Use<ScalableEndpoint> endpoint_;
  std::size_t index_;
  Options options_;
};

}  // namespace rdl
