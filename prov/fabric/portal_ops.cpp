#include "fabric/portal_ops.h"

#include "fabric/connected_station.h"
#include "fabric/scalable_endpoint.h"

namespace rdl {
namespace {

// Runs `body` on the portal, under its domain's lock.
template <typename Fid, typename Body>
int with_portal(Fid* handle, Body body) {
  return guarded([&] {
    auto& portal = owner_of<Portal>(handle);
    const std::scoped_lock lock(portal.domain().runtime());
    return body(portal);
  });
}

ssize_t cancel_operation(fid* handle, void* context) {
  return with_portal(handle, [&](Portal& portal) { portal.cancel(context); });
}

template <typename Context, typename Attributes>
int open_context(fid_ep* handle, int index, Attributes* attributes, fid_ep** result,
                 void* context) {
  return guarded([&] {
    auto* scalable = find_owner<ScalableEndpoint>(handle);
    require(scalable, FI_EOPNOTSUPP, "only a scalable endpoint has contexts");
    return open_object<Context>(result, *scalable, static_cast<std::size_t>(index), attributes,
                                context);
  });
}

ssize_t receive_room(fid_ep* handle) {
  return with_portal(handle,
                     [](Portal& portal) { return static_cast<int>(portal.receiver().room()); });
}

int set_own_name(fid* handle, void* name, std::size_t length) {
  return with_portal(handle, [&](Portal& portal) {
    portal.station().set_name({&given(static_cast<std::byte*>(name)), length});
  });
}

int get_own_name(fid* handle, void* buffer, std::size_t* length) {
  return with_portal(
      handle, [&](Portal& portal) { return give_name(portal.station().name(), buffer, length); });
}

int get_peer_name(fid_ep* handle, void* buffer, std::size_t* length) {
  return with_portal(handle, [&](Portal& portal) {
    return give_name(portal.connection().peer_name().bytes(), buffer, length);
  });
}

int request_connection(fid_ep* handle, const void* name, const void* data, std::size_t length) {
  return with_portal(handle, [&](Portal& portal) {
    ConnectedStation& connection = portal.connection();
    portal.enable();
    connection.connect(name, connection_data(data, length));
  });
}

int accept_connection(fid_ep* handle, const void* data, std::size_t length) {
  return with_portal(handle, [&](Portal& portal) {
    ConnectedStation& connection = portal.connection();
    portal.enable();
    connection.accept(connection_data(data, length));
  });
}

int shut_down(fid_ep* handle, std::uint64_t flags) {
  return with_portal(handle, [&](Portal& portal) {
    require(flags == 0, FI_EBADFLAGS, "fi_shutdown takes no flags");
    portal.connection().shut_down();
  });
}

}  // namespace

// Each peer has a transmit queue of its own, so no one number could answer tx_size_left.
fi_ops_ep portal_ops = {.size = sizeof(fi_ops_ep),
                        .cancel = cancel_operation,
                        .getopt = get_option<Portal>,
                        .setopt = set_option<Portal>,
                        .tx_ctx = open_context<TransmitContext>,
                        .rx_ctx = open_context<ReceiveContext>,
                        .rx_size_left = receive_room,
                        .tx_size_left = unsupported};

fi_ops_cm connection_ops = {.size = sizeof(fi_ops_cm),
                            .setname = set_own_name,
                            .getname = get_own_name,
                            .getpeer = get_peer_name,
                            .connect = request_connection,
                            .listen = unsupported,
                            .accept = accept_connection,
                            .reject = unsupported,
                            .shutdown = shut_down,
                            .join = unsupported};

fi_ops_collective collective_ops = {.size = sizeof(fi_ops_collective),
                                    .barrier = unsupported,
                                    .broadcast = unsupported,
                                    .alltoall = unsupported,
                                    .allreduce = unsupported,
                                    .allgather = unsupported,
                                    .reduce_scatter = unsupported,
                                    .reduce = unsupported,
                                    .scatter = unsupported,
                                    .gather = unsupported,
                                    .msg = unsupported,
                                    .barrier2 = unsupported};

}  // namespace rdl
