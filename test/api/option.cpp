// fi_getopt, fi_setopt and fi_control on endpoints.

#include "api/support/pair.h"

namespace api {
namespace {

// Their numbers in libfabric 2, which the headers of 1.17 do not have.
enum LaterOption : int {
  cuda_api_permitted = 10,
  shared_memory_permitted,
  max_message_size,
  max_tagged_size,
  max_rma_size,
  max_atomic_size,
  inject_message_size,
  inject_tagged_size,
  inject_rma_size,
  inject_atomic_size,
};

std::size_t size_option(const Endpoint& endpoint, int name) {
  const Note note("option " + show(name));
  std::size_t value = 0;
  std::size_t size = sizeof value;
  expect_ok(fi_getopt(endpoint.ep.fid(), FI_OPT_ENDPOINT, name, &value, &size));
  expect_eq(size, sizeof value);
  return value;
}

int set_option(const Endpoint& endpoint, int name, auto value) {
  return fi_setopt(endpoint.ep.fid(), FI_OPT_ENDPOINT, name, &value, sizeof value);
}

API_CASE(option, sizes_agree_with_the_info) {
  const Node node;
  for (const int name : {max_message_size, max_tagged_size, max_rma_size})
    expect_eq(size_option(node, name), node.info->ep_attr->max_msg_size);
  for (const int name :
       {inject_message_size, inject_tagged_size, inject_rma_size, inject_atomic_size})
    expect_eq(size_option(node, name), node.info->tx_attr->inject_size);
  std::size_t count = 0;
  expect_ok(fi_atomicvalid(node.ep, FI_UINT8, FI_SUM, &count));
  expect_eq(size_option(node, max_atomic_size), count);
}

API_CASE(option, what_consumers_set) {
  const Node node(Side::a, {.enable = false});
  expect_ok(set_option(node, FI_OPT_MIN_MULTI_RECV, std::size_t{12345}));
  expect_eq(size_option(node, FI_OPT_MIN_MULTI_RECV), 12345);
  expect_ok(set_option(node, cuda_api_permitted, false));
  expect_ok(set_option(node, shared_memory_permitted, false));
  expect_ok(set_option(node, max_message_size, mebibyte));
  expect_ok(set_option(node, inject_rma_size, std::size_t{4}));
  expect_refused(set_option(node, inject_rma_size, node.info->tx_attr->inject_size + 1));
  node.enable();
}

API_CASE(option, unknown_or_of_the_wrong_size) {
  const Node node;
  Buffer room = blank(8);
  std::size_t size = room.size();
  expect_eq(fi_getopt(node.ep.fid(), FI_OPT_ENDPOINT, 9999, room.data(), &size), -FI_ENOPROTOOPT);
  expect_eq(fi_getopt(node.ep.fid(), 77, FI_OPT_MIN_MULTI_RECV, room.data(), &size),
            -FI_ENOPROTOOPT);
  expect_eq(set_option(node, 9999, size), -FI_ENOPROTOOPT);
  size = 1;
  expect_eq(fi_getopt(node.ep.fid(), FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, room.data(), &size),
            -FI_ETOOSMALL);
  expect_blank(room);
  expect_refused(set_option(node, FI_OPT_MIN_MULTI_RECV, 'x'));
}

API_CASE(option, default_flags_can_be_changed) {
  Pair pair({.cq_binding = FI_SELECTIVE_COMPLETION}, {});
  const auto control = [&](int command, std::uint64_t flags) {
    expect_ok(fi_control(pair.a.ep.fid(), command, &flags));
    return flags;
  };
  control(FI_SETOPSFLAG, FI_TRANSMIT | FI_COMPLETION | FI_INJECT);
  expect_bits(control(FI_GETOPSFLAG, FI_TRANSMIT), FI_COMPLETION | FI_INJECT);
  expect_eq(control(FI_GETOPSFLAG, FI_RECV) & FI_COMPLETION, 0);
  const Buffer message = payload(10);
  post([&] { return fi_send(pair.a.ep, Buffer(message).data(), 10, nullptr, pair.a.peer, &pair); });
  pair.a.tx.done(&pair);
  pair.b.expect_message(message);
  for (std::uint64_t flags : {0ULL, FI_TRANSMIT | FI_RECV})
    expect_refused(fi_control(pair.a.ep.fid(), FI_GETOPSFLAG, &flags));
}

}  // namespace
}  // namespace api
