#pragma once

#include <rdma/fi_ext_rdl.h>

#include "api/support/poster.h"

namespace api {

const fi_rdl_ops_stats& statistics_calls(const Poster& endpoint, Where where = Where::here());

fi_rdl_ep_stats statistics_of(const Poster& endpoint, Where where = Where::here());

// Of the session with its default destination.
fi_rdl_peer_stats peer_statistics_of(const Poster& endpoint, Where where = Where::here());

// Datagrams dropped, for any reason.
std::uint64_t drops_of(const Poster& endpoint);

}  // namespace api
