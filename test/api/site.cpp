// What a site sets: interfaces, ports and traffic classes.

#include "api/support/network.h"
#include "api/support/pair.h"
#include "api/support/two_hosts.h"
#include "api/support/usage.h"

namespace api {
namespace {

Answer ask(std::uint64_t caps = FI_MSG, const char* node = nullptr, const char* service = nullptr,
           std::uint64_t flags = 0) {
  const Info hints = hints_for(Side::a, {.caps = caps});
  hints->addr_format = FI_SOCKADDR_IN;
  return query(hints.get(), node, service, flags);
}

std::string domains_of(const Answer& answer) {
  std::string names;
  for (const fi_info* info = answer.info.get(); info != nullptr; info = info->next)
    names += (names.empty() ? "" : " ") + std::string(info->domain_attr->name);
  return names;
}

Bytes source_of(const Answer& answer) {
  expect_ok(answer.result);
  return {static_cast<const std::uint8_t*>(answer.info->src_addr), answer.info->src_addrlen};
}

void expect_order_without_settings() {
  expect_eq(domains_of(ask()), "near1 docker0 lo");
  configure_network("ip route add default via 172.17.0.9");
  expect_eq(domains_of(ask()), "docker0 near1 lo");
  configure_network("ip route replace default via 10.1.0.9");
  expect_eq(domains_of(ask()), "near1 docker0 lo");

  // As MPICH and Open MPI ask.
  expect_eq(domains_of(ask(FI_MSG | FI_LOCAL_COMM | FI_REMOTE_COMM)), "near1 docker0");
  const Answer all = ask();
  for (const fi_info* info = all.info.get(); info != nullptr; info = info->next)
    expect_eq((info->caps & FI_REMOTE_COMM) != 0, info->next != nullptr);
  expect_ok(ask(FI_MSG | FI_REMOTE_COMM, "127.0.0.1", nullptr, FI_SOURCE).result);
}

void expect_order_of_settings() {
  for (const auto& [list, expected] : {std::pair{"docker0", "docker0"},
                                       {"lo,near*", "lo near1"},
                                       {"10.1.0.0/16", "near1"},
                                       {"^near1", "docker0 lo"},
                                       {"*,^172.16.0.0/12,lo", "near1"},
                                       {"ib0,near1", "near1"}}) {
    const Note note(list);
    const Setting setting("IFACE", list);
    expect_eq(domains_of(ask()), expected);
  }
  {
    const Variable variable("FI_UDP_IFACE", "docker0");
    expect_eq(domains_of(ask(FI_MSG | FI_REMOTE_COMM)), "docker0");
  }
  {
    const Setting setting("IFACE", "lo");
    expect_eq(domains_of(ask(FI_MSG | FI_REMOTE_COMM)), "lo");
  }
  const Setting setting("IFACE", "docker0,near1");
  expect_same(source_of(ask(FI_MSG, nullptr, "5000", FI_SOURCE)),
              socket_address("172.17.0.1", 5000));
  expect_same(source_of(ask(FI_MSG, "10.1.0.9", "5000")), socket_address("10.1.0.1", 0));
  expect_same(source_of(ask(FI_MSG, "127.0.0.1", "5000")), socket_address("172.17.0.1", 0));
  expect_same(source_of(ask(FI_MSG, "127.0.0.1", "5000", FI_SOURCE)),
              socket_address("127.0.0.1", 5000));
}

void expect_nic() {
  configure_network("ip link set near1 mtu 4000 address 02:00:00:0a:b0:ff");
  // The copy must outlive its original.
  const Info info(fi_dupinfo(ask().info.get()));
  const fid_nic* nic = info->nic;
  expect(nic != nullptr);
  expect_eq(std::string_view(nic->device_attr->name), "near1");
  expect_eq(std::string_view(nic->device_attr->driver), "veth");
  expect_eq(nic->bus_attr->bus_type, FI_BUS_UNKNOWN);
  expect_eq(std::string_view(nic->link_attr->address), "02:00:00:0a:b0:ff");
  expect_eq(std::string_view(nic->link_attr->network_type), "Ethernet");
  expect_eq(nic->link_attr->mtu, 4000);
  expect_eq(nic->link_attr->speed, 10'000'000'000);
  expect_eq(nic->link_attr->state, FI_LINK_UP);
  const std::string text = fi_tostr(info.get(), FI_TYPE_INFO);
  expect_mentions(text, "fi_tx_attr:");
  expect_mentions(text, "\n            speed: 10000000000\n");
}

API_CASE_NEEDING(own_network, site, interfaces_are_ranked_chosen_and_described) {
  const TwoHosts hosts;
  configure_network(
      "ip link add docker0 up type bridge && ip link set near2 master docker0 && "
      "ip address add 172.17.0.1/16 dev docker0 && ip address add 10.1.0.1/24 dev near1");
  await_carrier("docker0");
  expect_order_without_settings();
  expect_order_of_settings();
  expect_nic();
}

API_CASE_NEEDING(own_network, site, loopback_alone_serves_open_mpi) {
  expect_eq(domains_of(ask(FI_TAGGED | FI_LOCAL_COMM | FI_REMOTE_COMM)), "lo");
}

API_CASE_NEEDING(own_network | fresh_library, site, an_absent_interface_is_refused_by_name) {
  const Variable level("FI_LOG_LEVEL", "warn");
  const Setting setting("IFACE", "nosuch");
  const std::string log = standard_error_of([] { expect_eq(ask().result, -FI_ENODATA); });
  // It is in the log, and then by itself, since the log is off by default.
  const std::string cause = "FI_OFI_RDL_IFACE=\"nosuch\" matches no interface; there are lo (127";
  expect_mentions(log, "<warn> " + cause);
  expect_mentions(log, "\nofi_rdl: " + cause);
  expect_ok(query(Side::a).result);  // It names its own address.
}

API_CASE_NEEDING(own_network | fresh_library, site, an_absent_udp_interface_is_logged) {
  const Variable level("FI_LOG_LEVEL", "warn");
  for (const char* node : {"127.0.0.1", static_cast<const char*>(nullptr)}) {
    const Variable variable("FI_UDP_IFACE", "nosuch");
    const std::string log = standard_error_of([&] {
      // Older udp providers ignore the name. The answer must never be the wildcard address.
      const Answer answer = ask(FI_MSG, node, nullptr, node != nullptr ? FI_SOURCE : 0);
      if (node != nullptr || answer.result != -FI_ENODATA)
        expect_same(source_of(answer), socket_address("127.0.0.1", 0));
    });
    expect_mentions(log, "<warn> FI_UDP_IFACE=\"nosuch\" names no interface");
  }
}

API_CASE_NEEDING(own_network, site, a_port_range_passes_a_firewall_until_it_is_full) {
  const Setting low("PORT_LOW_RANGE", "5000");
  const Setting high("PORT_HIGH_RANGE", "5001");
  const Filter from("udp sport != 5000-5001");
  const Filter to("udp dport != 5000-5001");
  with_each_type([](Pair& pair) { transfer(pair.a, pair.b, 1000000); });

  const Pair pair;
  const Node third(Side::a, {.enable = false});
  const std::string errors =
      standard_error_of([&] { expect_eq(fi_enable(third.ep), -FI_EADDRINUSE); });
  expect_mentions(errors, "the port range 5000 to 5001 is full");
}

Options in_class(std::uint32_t endpoint, std::uint32_t domain, fi_ep_type type = FI_EP_RDM) {
  return {.type = type, .adjust_hints = [=](fi_info& hints) {
            hints.tx_attr->tclass = endpoint;
            hints.domain_attr->tclass = domain;
          }};
}

API_CASE_NEEDING(own_network, site, a_traffic_class_is_on_every_datagram) {
  struct Row {
    std::uint32_t endpoint;
    std::uint32_t domain;
    int dscp;
    fi_ep_type type = FI_EP_RDM;
  };
  const Setting setting("DSCP", "CS3");
  for (const Row& row :
       {Row{FI_TC_UNSPEC, FI_TC_UNSPEC, 24}, Row{FI_TC_UNSPEC, FI_TC_BULK_DATA, 10, FI_EP_MSG},
        Row{FI_TC_LOW_LATENCY, FI_TC_BULK_DATA, 18}, Row{FI_TC_BEST_EFFORT, FI_TC_UNSPEC, 0},
        Row{fi_tc_dscp_set(63), FI_TC_UNSPEC, 63}}) {
    const Note note("DSCP " + show(row.dscp));
    const Filter others("ip protocol udp ip dscp != " + std::to_string(row.dscp));
    Pair pair(in_class(row.endpoint, row.domain, row.type));
    expect_eq(pair.a.info->tx_attr->tclass, row.endpoint);
    expect_eq(pair.a.info->domain_attr->tclass, row.domain);
    transfer(pair.a, pair.b, 100000);
    pair.expect_quiet();
  }
}

API_CASE_NEEDING(ip, site, a_shared_socket_has_one_traffic_class) {
  const Options options = in_class(FI_TC_SCAVENGER, FI_TC_UNSPEC);
  const Node node(Side::a, {.adjust_hints = options.adjust_hints, .enable = false});
  Owned<fid_ep> scalable;
  expect_ok(fi_scalable_ep(node.domain, node.info.get(), scalable.out(), nullptr));
  fi_tx_attr attributes = *node.info->tx_attr;
  attributes.tclass = FI_TC_LOW_LATENCY;
  Owned<fid_ep> context;
  expect_eq(fi_tx_context(scalable, 0, &attributes, context.out(), nullptr), -FI_EINVAL);
  expect_ok(fi_tx_context(scalable, 0, node.info->tx_attr, context.out(), nullptr));
  Owned<fid_stx> shared;
  expect_ok(fi_stx_context(node.domain, &attributes, shared.out(), nullptr));
  expect_eq(fi_ep_bind(node.ep, shared.fid(), 0), -FI_EINVAL);

  Listener listener;
  Node client(Side::a, {.type = FI_EP_MSG});
  const Domain server(Side::b, {.type = FI_EP_MSG});
  const Event request = listener.request_from(client);
  request.info->tx_attr->tclass = FI_TC_LOW_LATENCY;
  Owned<fid_ep> accepting;
  expect_eq(fi_endpoint(server.domain, request.info.get(), accepting.out(), nullptr), -FI_EINVAL);
}

API_CASE(site, only_udp_offers_a_traffic_class) {
  const Options labelled = in_class(FI_TC_LOW_LATENCY, FI_TC_UNSPEC);
  Pair pair(labelled);
  expect_eq(pair.a.info->tx_attr->tclass, is_ip() ? FI_TC_LOW_LATENCY : FI_TC_BEST_EFFORT);
  transfer(pair.a, pair.b);
  expect_eq(query(Side::a, in_class(FI_TC_UNSPEC, fi_tc_dscp_set(46))).result,
            is_ip() ? 0 : -FI_ENODATA);
  pair.a.info->tx_attr->tclass = fi_tc_dscp_set(46);
  Owned<fid_ep> ep;
  expect_eq(fi_endpoint(pair.a.domain, pair.a.info.get(), ep.out(), nullptr),
            is_ip() ? 0 : -FI_EINVAL);
}

}  // namespace
}  // namespace api
