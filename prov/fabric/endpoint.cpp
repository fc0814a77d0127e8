#include "fabric/endpoint.h"

#include "fabric/connected_station.h"

namespace rdl {
namespace {

std::unique_ptr<Station> make_station(Domain& domain, const fi_info& info, fid& handle) {
  int type = enum_value(info.ep_attr->type);
  if (type == FI_EP_UNSPEC) type = enum_value(domain.info().ep_attr->type);
  if (type == FI_EP_MSG) return std::make_unique<ConnectedStation>(domain, info, handle);
  return std::make_unique<Station>(domain, info, handle, std::nullopt);
}

}  // namespace

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context)
    : Portal(domain, FI_CLASS_EP, context, info.tx_attr->op_flags, info.rx_attr->op_flags),
      station_(make_station(domain, info, handle()->fid)),
      transmitter_(*station_) {
  set_parts({&options_, station_.get(), &transmitter_, &station_->receiver(0)});
}

Endpoint::~Endpoint() {
  const std::scoped_lock lock(domain().runtime());
  transmitter_.silence();
  transmitter_.unlink();
  station_->close();
  station_.reset();
}

bool Endpoint::bind_shared_context(fid& other) {
  if (auto* receiving = domain().find_member<SharedReceiveContext>(&other)) {
    receiver().share(receiving->receiver());
    shared_receiver_ = Use(*receiving);
    return true;
  }
  auto* transmitting = domain().find_member<SharedTransmitContext>(&other);
  if (!transmitting) return false;
  require(!transmitter_.is_enabled(), FI_EOPBADSTATE,
          "a shared context must be bound before fi_enable");
  require(!shared_transmitter_, FI_EINVAL, "the endpoint already has a shared transmit context");
  shared_transmitter_ = Use(*transmitting);
  return true;
}

}  // namespace rdl
