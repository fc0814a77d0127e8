// What users of verbs do. These cases run on any device.

#include <string>

#include "api/support/pair.h"

namespace api {
namespace {

constexpr std::size_t service_offset = 24;
constexpr std::uint64_t local_mr_mode = std::uint64_t{1} << 55U;  // FI_LOCAL_MR

// The IP address of side B's device.
const char* listener_host() {
  const char* const host = std::getenv("RDL_TEST_DEVICE_IP");
  if (host == nullptr) fail("RDL_TEST_DEVICE_IP is not set");
  return host;
}

Buffer resolve(const char* service) {
  const Answer answer = query(hints_for(Side::a).get(), listener_host(), service);
  expect_ok(answer.result);
  const auto* const name = static_cast<const std::uint8_t*>(answer.info->dest_addr);
  return {name, name + answer.info->dest_addrlen};
}

API_CASE(usage, rdm_with_msg_needs_no_modes_and_no_registration) {
  Pair pair({.caps = FI_MSG});
  expect_eq(std::string_view(pair.a.info->fabric_attr->prov_name), "verbs;ofi_rdl");
  expect_eq(pair.a.info->addr_format, FI_ADDR_IB_UD);
  expect_eq(pair.a.info->mode, 0);
  expect_eq(pair.a.info->domain_attr->mr_mode, 0);
  for (const std::size_t size : typical_sizes) {
    const Buffer message = payload(size);
    pair.a.send(message);
    pair.b.expect_message(message);
    pair.a.tx.done(message.data());
  }
}

API_CASE(usage, a_client_of_api_1_1_finds_a_listener_at_the_device_address) {
  Options options{.caps = FI_MSG,
                  .type = FI_EP_MSG,
                  .version = FI_VERSION(1, 1),
                  .adjust_hints = [](fi_info& hints) { hints.mode = local_mr_mode; }};
  Options listening = options;
  listening.node = listener_host();
  listening.service = "7471";
  Listener listener(listening);

  const Answer found =
      query(hints_for(Side::a, options).get(), listener_host(), "7471", 0, options.version);
  expect_ok(found.result);
  Node client(Side::a, options, found.info.get());
  expect_ok(fi_connect(client.ep, found.info->dest_addr, nullptr, 0));
  const Event request = listener.events.happened(FI_CONNREQ, listener.pep.fid());
  Node server(Side::b, options, request.info.get());
  accept(server, client);

  const Buffer message = payload(5000);
  client.send(message);
  server.expect_message(message);
  client.tx.done(message.data());
}

API_CASE(usage, a_source_address_chooses_its_device) {
  const Info own = info_for(Side::b);
  const Info found = info_for(
      Side::b, {.node = listener_host(),
                .adjust_hints = [](fi_info& hints) { assign(hints.domain_attr->name, nullptr); }});
  expect_eq(std::string_view(found->domain_attr->name), own->domain_attr->name);
}

API_CASE(usage, polling_clears_a_full_queue) {
  // So that nothing is acknowledged while the queue fills.
  const Setting unaided("HELPER_THREAD", "no");
  Pair pair({.caps = FI_MSG});
  const Buffer message = payload(100);
  for (const auto& [from, to] : {std::pair{&pair.a, &pair.b}, std::pair{&pair.b, &pair.a}}) {
    std::size_t sent = 0;
    for (; from->try_send(message) == 0; ++sent) expect_at_most(sent, 100'000);
    expect_eq(from->try_send(message), -FI_EAGAIN);

    from->send(message);
    for (std::size_t i = 0; i <= sent; ++i) to->expect_message(message);
    from->tx.drain(sent + 1);
  }
}

API_CASE(usage, the_address_vector_gives_back_and_prints_what_was_inserted) {
  const Node node;
  Buffer name = node.name();
  expect_eq(name.size(), 32);
  name[service_offset] = 0x34;
  expect_same(node.lookup(node.insert(name)), name);

  const std::string text = node.text_of(name);
  expect(text.starts_with("fi_addr_ib_ud://"));
  const Answer answer = query(hints_for(Side::a).get(), text.c_str());
  expect_ok(answer.result);
  expect_same({static_cast<std::uint8_t*>(answer.info->dest_addr), answer.info->dest_addrlen},
              node.name());
}

API_CASE(usage, an_endpoint_without_a_service_neither_hides_nor_ends_others) {
  auto bystander = std::make_unique<Node>(Side::b);
  expect_eq(query(hints_for(Side::a).get(), listener_host(), "7472").result, -FI_ENODATA);
  Node server(Side::b, {.service = "7472"});
  expect_same(resolve("7472"), server.name());

  // The name server started with the bystander.
  bystander.reset();
  Node client;
  expect_eq(fi_av_insertsvc(client.av, listener_host(), "7472", &client.peer, 0, nullptr), 1);
  transfer(client, server);
}

}  // namespace
}  // namespace api
