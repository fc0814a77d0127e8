#pragma once

#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>

// The operation tables of a Portal, but for those in transfers.h.
namespace rdl {

extern fi_ops_ep portal_ops;
extern fi_ops_cm connection_ops;
extern fi_ops_collective collective_ops;

}  // namespace rdl
