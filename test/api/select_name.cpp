// Choosing the provider by name, and an address by node and service.

#include <netinet/in.h>

#include <algorithm>

#include "api/support/network.h"
#include "api/support/pair.h"

namespace api {
namespace {

Options named(const char* name) {
  return {.adjust_hints = [name](fi_info& hints) { assign(hints.fabric_attr->prov_name, name); }};
}

Options in_format(std::uint32_t format, const char* node) {
  return {.node = node, .adjust_hints = [format](fi_info& hints) { hints.addr_format = format; }};
}

void expect_only_ours(const Options& options) {
  const Info list = info_for(Side::a, options);
  for (const fi_info* info = list.get(); info != nullptr; info = info->next)
    expect(std::string_view(info->fabric_attr->prov_name).ends_with("ofi_rdl"));
  Pair pair(options);
  transfer(pair.a, pair.b);
}

Bytes source_of(const fi_info& info) {
  return {static_cast<const std::uint8_t*>(info.src_addr), info.src_addrlen};
}

API_CASE_NEEDING(ip, select, by_hint) {
  for (const char* name : {"udp;ofi_rdl", "ofi_rdl"}) {
    const Note note(name);
    expect_only_ours(named(name));
  }
}

API_CASE_NEEDING(ip | fresh_library, select, by_variable) {
  const Variable filter("FI_PROVIDER", "udp;ofi_rdl");
  expect_only_ours(named(nullptr));
  expect_only_ours(named("udp"));
}

API_CASE_NEEDING(ip | fresh_library, select, by_variable_without_a_core) {
  const Variable filter("FI_PROVIDER", "ofi_rdl");
  expect_only_ours(named(nullptr));
}

API_CASE_NEEDING(ip | fresh_library, select, not_over_an_excluded_core) {
  const Variable filter("FI_PROVIDER", "^udp");
  expect_eq(query(Side::a).result, -FI_ENODATA);
}

API_CASE_NEEDING(ip, select, not_over_other_cores) {
  expect_eq(query(Side::a, named("tcp;ofi_rdl")).result, -FI_ENODATA);
  const Info list = info_for(Side::a, named("tcp"));
  for (const fi_info* info = list.get(); info != nullptr; info = info->next)
    expect(!std::string_view(info->fabric_attr->prov_name).ends_with("ofi_rdl"));
}

API_CASE_NEEDING(own_network, select, address_formats) {
  struct Row {
    std::uint32_t format;
    const char* node;
  };
  for (const auto [format, node] :
       {Row{FI_SOCKADDR_IN, "127.0.0.1"}, Row{FI_SOCKADDR_IN6, "::1"},
        Row{FI_SOCKADDR, "127.0.0.1"}, Row{FI_SOCKADDR, "::1"}, Row{FI_FORMAT_UNSPEC, "127.0.0.1"},
        Row{FI_FORMAT_UNSPEC, "::1"}}) {
    const Note note(node, format);
    Pair pair(in_format(format, node));
    if (format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6)
      expect_eq(pair.a.info->addr_format, format);
    const Buffer name = pair.a.name();
    expect(port_of(name) != 0);
    expect_same(name, socket_address(node, port_of(name)));
    expect_same(pair.b.lookup(pair.b.peer), name);
    transfer(pair.a, pair.b, 100000);
    transfer(pair.b, pair.a);
  }
  expect_eq(query(Side::a, in_format(FI_SOCKADDR_IN, "::1")).result, -FI_ENODATA);
}

API_CASE_NEEDING(own_network, select, node_and_service) {
  for (const char* node : {"127.0.0.1", "::1"}) {
    const Note note(node);
    const Buffer address = socket_address(node, 5000);
    Node server(Side::b, {.node = node, .service = "5000"});
    expect_same(source_of(*server.info), address);
    expect_eq(server.info->dest_addr, nullptr);
    expect_same(server.name(), address);

    Answer answer = query(hints_for(Side::a).get(), node, "5000");
    expect_ok(answer.result);
    const Bytes destination(static_cast<std::uint8_t*>(answer.info->dest_addr),
                            answer.info->dest_addrlen);
    expect_same(destination, address);
    Node client(Side::a, {.node = node}, answer.info.get());
    client.meet(destination);
    transfer(client, server);
  }
}

API_CASE_NEEDING(own_network, select, addresses_in_the_hints) {
  const Buffer source = socket_address("127.0.0.1", 5001);
  const Buffer destination = socket_address("127.0.0.1", 5002);
  const Info hints = hints_for(Side::a);
  hints->addr_format = FI_SOCKADDR_IN;
  hints->src_addr = heap_copy(source);
  hints->dest_addr = heap_copy(destination);
  hints->src_addrlen = hints->dest_addrlen = sizeof(sockaddr_in);
  const Answer answer = query(hints.get());
  expect_ok(answer.result);
  expect_same(source_of(*answer.info), source);
  expect_same({static_cast<std::uint8_t*>(answer.info->dest_addr), answer.info->dest_addrlen},
              destination);
  expect_same(Node(Side::a, {}, answer.info.get()).name(), source);
}

API_CASE_NEEDING(own_network, select, wildcard_bind) {
  for (const auto& [wildcard, node] : {std::pair{"0.0.0.0", "127.0.0.1"}, std::pair{"::", "::1"}}) {
    const Note note(wildcard);
    Node server(Side::b, {.node = wildcard, .service = "5000"});
    Node client(Side::a, {.node = node});
    client.meet(socket_address(node, 5000));
    server.meet(client.name());
    transfer(client, server, 100000);
    transfer(server, client);
  }
}

API_CASE_NEEDING(own_network | socket_link, select, wildcard_replies_from_the_address_used) {
  const Options options{.caps = usual_caps | FI_SOURCE};
  Node server(Side::b, {.node = "0.0.0.0", .service = "5000"});
  Node client(Side::a, options);
  client.meet(socket_address("127.0.0.9", 5000));
  server.meet(client.name());
  transfer(client, server, 100000);
  const Buffer reply = payload(10);
  server.inject(reply);
  expect_eq(client.expect_message(reply).source, client.peer);
}

// The address may be refused by any of the calls that lead to an enabled endpoint.
int result_of_binding(const Domain& domain, const Buffer& address) {
  const Info info(fi_dupinfo(domain.info.get()));
  std::ranges::copy(address, static_cast<std::uint8_t*>(info->src_addr));
  const Queue queue(domain.domain);
  Owned<fid_ep> ep;
  if (const int result = fi_endpoint(domain.domain, info.get(), ep.out(), nullptr)) return result;
  expect_ok(fi_ep_bind(ep, queue.cq.fid(), FI_TRANSMIT | FI_RECV));
  expect_ok(fi_ep_bind(ep, domain.av.fid(), 0));
  return fi_enable(ep);
}

API_CASE_NEEDING(own_network, select, unusable_source_address) {
  const Node holder;
  expect_eq(result_of_binding(holder, holder.name()), -FI_EADDRINUSE);
  expect_eq(result_of_binding(holder, socket_address("192.0.2.1", 5000)), -FI_EADDRNOTAVAIL);
}

API_CASE_NEEDING(own_network, select, setname) {
  Node a(Side::a, {.enable = false});
  Node b(Side::b);
  Buffer address = socket_address("127.0.0.1", 5005);
  expect_ok(fi_setname(a.ep.fid(), address.data(), address.size()));
  a.enable();
  expect_same(a.name(), address);
  b.meet(address);
  transfer(b, a);
}

API_CASE(select, getname_into_a_short_buffer) {
  const Node node;
  const Buffer name = node.name();
  Buffer room = blank(name.size());
  std::size_t size = 4;
  expect_eq(fi_getname(node.ep.fid(), room.data(), &size), -FI_ETOOSMALL);
  expect_eq(size, name.size());
  expect_same(part(room, 0, 4), Bytes(name).first(4));
  expect_blank(part(room, 4));
  size = 0;
  expect_eq(fi_getname(node.ep.fid(), nullptr, &size), -FI_ETOOSMALL);
  expect_eq(size, name.size());
}

}  // namespace
}  // namespace api
