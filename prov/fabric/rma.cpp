#include "fabric/transfers.h"

namespace rdl {

ssize_t access_memory(Portal& portal, const fi_msg_rma& message, Verb verb, Manner manner) {
  Request request;
  request.verb = verb;
  Segments result;
  Segments& local = verb == Verb::read ? result : request.source;
  gather(local, message.msg_iov, message.iov_count);
  if (verb == Verb::read) {
    request.ticket = {message.context, FI_RMA | FI_READ};
    request.result = &result;
  } else {
    request.ticket = {message.context, FI_RMA | FI_WRITE};
    if (manner.flags & FI_REMOTE_CQ_DATA) request.data = message.data;
  }
  fill_targets(request.targets, checked_parts(message.rma_iov, message.rma_iov_count), local.size(),
               [](const fi_rma_iov& part) { return part.len; });
  return portal.transmitter().post(message.addr, request, manner);
}

namespace {

// A call with one remote range, as long as the local buffers.
struct SimpleAccess {
  const iovec* parts;
  std::size_t count;
  fi_addr_t peer;
  std::uint64_t address;
  std::uint64_t key;
  void* context = nullptr;
  std::uint64_t data = 0;

  ssize_t post(Portal& portal, Verb verb, std::uint64_t flags) const {
    const fi_rma_iov target{address, SIZE_MAX, key};
    return access_memory(portal, {parts, nullptr, count, peer, &target, 1, context, data}, verb,
                         {flags});
  }
};

template <Verb verb>
ssize_t access_vector(fid_ep* handle, const iovec* parts, void**, std::size_t count, fi_addr_t peer,
                      std::uint64_t address, std::uint64_t key, void* context) {
  const SimpleAccess access{parts, count, peer, address, key, context};
  return on_portal(
      handle, [&](Portal& portal) { return access.post(portal, verb, portal.transmit_flags()); });
}

template <Verb verb, typename Buffer>
ssize_t access_buffer(fid_ep* handle, Buffer* buffer, std::size_t length, void*, fi_addr_t peer,
                      std::uint64_t address, std::uint64_t key, void* context) {
  const iovec whole = one_part(buffer, length);
  return access_vector<verb>(handle, &whole, nullptr, 1, peer, address, key, context);
}

template <Verb verb>
ssize_t access_with_flags(fid_ep* handle, const fi_msg_rma* message, std::uint64_t flags) {
  return on_portal(handle, [&](Portal& portal) {
    return access_memory(portal, given(message), verb, {checked_flags(flags)});
  });
}

ssize_t write_with_data(fid_ep* handle, const void* buffer, std::size_t length, void*,
                        std::uint64_t data, fi_addr_t peer, std::uint64_t address,
                        std::uint64_t key, void* context) {
  const iovec whole = one_part(buffer, length);
  const SimpleAccess access{&whole, 1, peer, address, key, context, data};
  return on_portal(handle, [&](Portal& portal) {
    return access.post(portal, Verb::write, portal.transmit_flags() | FI_REMOTE_CQ_DATA);
  });
}

template <std::uint64_t flags>
ssize_t inject_with_data(fid_ep* handle, const void* buffer, std::size_t length, std::uint64_t data,
                         fi_addr_t peer, std::uint64_t address, std::uint64_t key) {
  const iovec whole = one_part(buffer, length);
  const SimpleAccess access{&whole, 1, peer, address, key, nullptr, data};
  return on_portal(handle, [&](Portal& portal) {
    return access.post(portal, Verb::write, inject_flags(portal) | flags);
  });
}

ssize_t inject_write(fid_ep* handle, const void* buffer, std::size_t length, fi_addr_t peer,
                     std::uint64_t address, std::uint64_t key) {
  return inject_with_data<0>(handle, buffer, length, 0, peer, address, key);
}

}  // namespace

fi_ops_rma rma_ops = {.size = sizeof(fi_ops_rma),
                      .read = access_buffer<Verb::read>,
                      .readv = access_vector<Verb::read>,
                      .readmsg = access_with_flags<Verb::read>,
                      .write = access_buffer<Verb::write>,
                      .writev = access_vector<Verb::write>,
                      .writemsg = access_with_flags<Verb::write>,
                      .inject = inject_write,
                      .writedata = write_with_data,
                      .injectdata = inject_with_data<FI_REMOTE_CQ_DATA>};

}  // namespace rdl
