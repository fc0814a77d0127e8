#include "fabric/shared_context.h"

#include "fabric/offer.h"

namespace rdl {
namespace {

fi_ops_ep transmit_context_ops = {.size = sizeof(fi_ops_ep),
                                  .cancel = unsupported,
                                  .getopt = get_option<SharedTransmitContext>,
                                  .setopt = set_option<SharedTransmitContext>,
                                  .tx_ctx = unsupported,
                                  .rx_ctx = unsupported,
                                  .rx_size_left = unsupported,
                                  .tx_size_left = unsupported};

template <typename Attributes>
void check_common(const Attributes& attributes) {
  require(
      (attributes.caps & ~(offer::transmit_caps | offer::receive_caps | offer::domain_caps)) == 0,
      FI_EINVAL, "the context's caps are not offered");
  require((attributes.msg_order & ~offer::message_order) == 0, FI_EINVAL,
          "the context's msg_order is not offered");
  require(attributes.iov_limit <= offer::iov_limit, FI_EINVAL,
          "the context's iov_limit is too large");
  require(attributes.size <= offer::largest_queue_size, FI_EINVAL,
          "the context's size is too large");
}

}  // namespace

void check_attributes(const fi_tx_attr* attributes) {
  if (!attributes) return;
  check_common(*attributes);
  require(attributes->inject_size <= copy_limit, FI_EINVAL,
          "the context's inject_size is too large");
  require(attributes->rma_iov_limit <= Targets::capacity, FI_EINVAL,
          "the context's rma_iov_limit is too large");
}

void check_attributes(const fi_rx_attr* attributes) {
  if (attributes) check_common(*attributes);
}

SharedTransmitContext::SharedTransmitContext(Domain& domain, const fi_tx_attr* attributes,
                                             void* context)
    : face_(*this, FI_CLASS_STX_CTX, context), domain_(domain) {
  check_attributes(attributes);
  face_.c.ops = &transmit_context_ops;
}

SharedReceiveContext::SharedReceiveContext(Domain& domain, const fi_rx_attr* attributes,
                                           void* context)
    : Portal(domain, FI_CLASS_SRX_CTX, context, 0,
             (attributes ? attributes : domain.info().rx_attr)->op_flags),
      side_(domain, nullptr,
            attributes && attributes->caps ? attributes->caps : domain.info().caps) {
  check_attributes(attributes);
  set_parts({.options = &options_, .receiver = &side_});
}

SharedReceiveContext::~SharedReceiveContext() {
  const std::scoped_lock lock(domain().runtime());
  side_.close();
}

}  // namespace rdl
