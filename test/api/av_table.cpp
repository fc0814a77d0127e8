// fi_av(3) without traffic.

#include <netinet/in.h>

#include <algorithm>
#include <cstddef>

#include "api/support/network.h"
#include "api/support/pair.h"
#include "api/support/usage.h"

namespace api {
namespace {

// Documentation and benchmark addresses: nothing is ever sent to them.
Buffer numbered_address(std::size_t number) {
  Buffer name = socket_address("198.18.0.0", static_cast<std::uint16_t>(1 + number % 50000));
  name[offsetof(sockaddr_in, sin_addr) + 3] = static_cast<std::uint8_t>(number / 50000);
  return name;
}

Buffer joined(std::initializer_list<Buffer> names) {
  Buffer all;
  for (const Buffer& name : names) all.insert(all.end(), name.begin(), name.end());
  return all;
}

Buffer invalid_address() {
  Buffer name = numbered_address(0);
  reinterpret_cast<sockaddr_in*>(name.data())->sin_family = AF_UNIX;
  return name;
}

void expect_absent(const Domain& domain, fi_addr_t address, Where where = Where::here()) {
  Buffer room = blank(FI_NAME_MAX);
  std::size_t size = room.size();
  expect_refused(fi_av_lookup(domain.av, address, room.data(), &size), where);
  expect_blank(room, where);
  expect_refused(fi_av_remove(domain.av, &address, 1, 0), where);
}

// The program whose fi_av_lookup gave -FI_ENODATA on ofi_rxd.
void insert_and_look_up_with_no_endpoint() {
  const Info hints(fi_allocinfo());
  hints->ep_attr->type = FI_EP_RDM;
  hints->caps = FI_MSG;
  hints->addr_format = FI_SOCKADDR;
  assign(hints->fabric_attr->prov_name, "udp");
  const std::uint32_t version = std::min<std::uint32_t>(FI_VERSION(1, 21), fi_version());
  const Answer answer = query(hints.get(), nullptr, "5000", FI_SOURCE, version);
  expect_ok(answer.result);
  expect_eq(std::string(answer.info->fabric_attr->prov_name), "udp;ofi_rdl");

  Owned<fid_fabric> fabric;
  expect_ok(fi_fabric(answer.info->fabric_attr, fabric.out(), nullptr));
  Owned<fid_domain> domain;
  expect_ok(fi_domain(fabric, answer.info.get(), domain.out(), nullptr));
  fi_av_attr attr{.type = FI_AV_UNSPEC};
  Owned<fid_av> av;
  expect_ok(fi_av_open(domain, &attr, av.out(), nullptr));

  const auto* own = static_cast<const std::uint8_t*>(answer.info->src_addr);
  for (const Buffer& name : {Buffer(own, own + answer.info->src_addrlen),
                             socket_address("127.0.0.1", 5000), socket_address("10.1.2.3", 5001)}) {
    const Note note("an address of length", name.size());
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    expect_eq(fi_av_insert(av, name.data(), 1, &address, 0, nullptr), 1);
    Buffer found = blank(sizeof(sockaddr_storage));
    std::size_t size = found.size();
    expect_ok(fi_av_lookup(av, address, found.data(), &size));
    expect_same(part(found, 0, size), name);
  }
}

API_CASE_NEEDING(own_network | fresh_library, av, lookup_with_no_endpoint) {
  const Variable filter("FI_PROVIDER", "udp;ofi_rdl");
  insert_and_look_up_with_no_endpoint();
}

API_CASE_NEEDING(own_network | fresh_library, av, lookup_beside_tcp_and_plain_udp) {
  const Variable filter("FI_PROVIDER", "^ofi_rxd");
  const auto other = [](const char* name, fi_ep_type type) {
    return Options{.caps = FI_MSG, .type = type, .adjust_hints = [name](fi_info& hints) {
                     assign(hints.fabric_attr->prov_name, name);
                   }};
  };
  const Domain tcp(Side::a, other("tcp", FI_EP_MSG));
  const Domain udp(Side::a, other("udp", FI_EP_DGRAM));
  insert_and_look_up_with_no_endpoint();
}

API_CASE(av, lookup_gives_back_what_was_inserted) {
  const Node other(Side::b);
  const Buffer name = other.name();
  for (const fi_av_type type : {FI_AV_UNSPEC, FI_AV_TABLE, FI_AV_MAP}) {
    const Note note("type", type);
    const Domain domain(Side::a, {.av = {.type = type}});
    const fi_addr_t address = domain.insert(name);
    expect_same(domain.lookup(address), name);
    for (const std::size_t room : {std::size_t{0}, std::size_t{1}, name.size() - 1, name.size()}) {
      Buffer found = blank(name.size() + 1);
      std::size_t size = room;
      expect_ok(fi_av_lookup(domain.av, address, found.data(), &size));
      expect_eq(size, name.size());
      expect_same(part(found, 0, room), Bytes(name).first(room));
      expect_blank(part(found, room));
    }
  }
}

API_CASE(av, open_reports_the_type_that_it_chose) {
  const Domain domain;
  fi_av_attr attr{.type = FI_AV_UNSPEC};
  Owned<fid_av> av;
  expect_ok(fi_av_open(domain.domain, &attr, av.out(), nullptr));
  expect(attr.type == FI_AV_TABLE || attr.type == FI_AV_MAP);
}

API_CASE_NEEDING(ip, av, keeps_the_scope_and_flow_of_ipv6) {
  const Domain domain(Side::a, {.node = "::1"});
  Buffer name = socket_address("fe80::1", 7);
  auto* address = reinterpret_cast<sockaddr_in6*>(name.data());
  address->sin6_scope_id = 1;
  const fi_addr_t first = domain.insert(name);
  expect_same(domain.lookup(first), name);
  address->sin6_scope_id = 2;
  address->sin6_flowinfo = 0x0500;
  const fi_addr_t second = domain.insert(name);
  expect(second != first);
  expect_same(domain.lookup(second), name);
}

API_CASE_NEEDING(ip, av, table_uses_the_lowest_free_index) {
  const Domain domain(Side::a, {.av = {.type = FI_AV_TABLE, .count = 2}});
  const Buffer three = joined({numbered_address(0), numbered_address(1), numbered_address(2)});
  expect_eq(fi_av_insert(domain.av, three.data(), 3, nullptr, FI_MORE, nullptr), 3);
  expect_eq(fi_av_insert(domain.av, three.data(), 0, nullptr, 0, nullptr), 0);
  for (std::size_t i = 3; i < 200; ++i) expect_eq(domain.insert(numbered_address(i)), i);
  std::array<fi_addr_t, 4> gone{150, 3, 199, 70};
  expect_ok(fi_av_remove(domain.av, gone.data(), gone.size(), 0));
  for (const fi_addr_t address : gone) expect_absent(domain, address);
  for (const fi_addr_t index : {3U, 70U, 150U, 199U, 200U}) {
    expect_eq(domain.insert(numbered_address(1000 + index)), index);
    expect_same(domain.lookup(index), numbered_address(1000 + index));
  }
  expect_same(domain.lookup(1), numbered_address(1));
  expect_eq(domain.insert(numbered_address(3)), 201);
}

API_CASE(av, duplicates_are_counted) {
  const Node other(Side::b);
  const Domain domain;
  const fi_addr_t address = domain.insert(other.name());
  for (int i = 0; i < 300; ++i) expect_eq(domain.insert(other.name()), address);
  for (int i = 0; i < 300; ++i) domain.remove(address);
  expect_same(domain.lookup(address), other.name());
  domain.remove(address);
  expect_absent(domain, address);
}

API_CASE(av, addresses_never_inserted) {
  const Node node;
  node.insert(node.name());
  for (const fi_addr_t address : {fi_addr_t{1}, fi_addr_t{1} << 32U, FI_ADDR_NOTAVAIL})
    expect_absent(node, address);
}

API_CASE_NEEDING(ip, av, an_invalid_address_fails_alone) {
  const Domain domain;
  const Buffer three = joined({numbered_address(1), invalid_address(), numbered_address(2)});
  std::array<fi_addr_t, 3> addresses{};
  std::array<int, 3> errors{-1, 0, -1};
  expect_eq(fi_av_insert(domain.av, three.data(), 3, addresses.data(), FI_SYNC_ERR, errors.data()),
            2);
  expect(errors[0] == 0 && errors[1] != 0 && errors[2] == 0);
  expect_eq(addresses[1], FI_ADDR_NOTAVAIL);
  expect_same(domain.lookup(addresses[0]), numbered_address(1));
  expect_same(domain.lookup(addresses[2]), numbered_address(2));

  fi_addr_t address = 0;
  expect_eq(fi_av_insert(domain.av, invalid_address().data(), 1, &address, 0, nullptr), 0);
  expect_eq(address, FI_ADDR_NOTAVAIL);
}

API_CASE_NEEDING(ip, av, insertions_as_events) {
  Domain domain(Side::a, {.av = {.type = FI_AV_TABLE, .flags = FI_EVENT}});
  const Buffer three = joined({numbered_address(1), invalid_address(), numbered_address(2)});
  std::array<fi_addr_t, 3> addresses{};
  expect_eq(fi_av_insert(domain.av, three.data(), 3, addresses.data(), 0, &domain), -FI_ENOEQ);

  EventQueue events(domain.fabric);
  expect_ok(domain.av->fid.ops->bind(domain.av.fid(), events.eq.fid(), 0));
  expect_ok(fi_av_insert(domain.av, three.data(), 3, addresses.data(), 0, &domain));
  const Event failure = events.next();
  expect(failure.error != 0);
  expect_eq(failure.context, &domain);
  expect_eq(failure.number, 1);
  const Event end = events.happened(FI_AV_COMPLETE, domain.av.fid());
  expect_eq(end.context, &domain);
  expect_eq(end.number, 2);
  expect_eq(addresses[1], FI_ADDR_NOTAVAIL);
  expect_same(domain.lookup(addresses[2]), numbered_address(2));
  expect_eq(fi_close(events.eq.fid()), -FI_EBUSY);
  domain.av.close();
}

API_CASE_NEEDING(ip | no_sanitizer, av, churn_does_not_grow) {
  const Node node;
  node.remove(node.insert(numbered_address(0)));
  const ResidentGrowth growth;
  for (std::size_t i = 0; i < 200000; ++i) {
    expect_eq(node.insert(numbered_address(i)), 0);
    node.remove(0);
  }
  expect_at_most(growth.bytes(), 512 * kibibyte);
}

// Anything but constant time would overrun the case's time limit.
API_CASE_NEEDING(ip | no_sanitizer, av, a_million_entries) {
  constexpr std::size_t count = 1000000;
  const Node node;
  Buffer name = numbered_address(0);
  const auto renumber = [&](std::size_t number) -> Bytes {
    auto* address = reinterpret_cast<sockaddr_in*>(name.data());
    address->sin_port = static_cast<std::uint16_t>(1 + number % 50000);
    name[offsetof(sockaddr_in, sin_addr) + 3] = static_cast<std::uint8_t>(number / 50000);
    return name;
  };
  const ResidentGrowth growth;
  for (std::size_t i = 0; i < count; ++i) expect_eq(node.insert(renumber(i)), i);
  expect_at_most(growth.bytes(), 64 * count);
  for (std::size_t i = 0; i < count; i += 7) {
    expect_same(node.lookup(i), renumber(i));
    node.remove(i);
  }
  for (std::size_t i = 0; i < count; i += 7) expect_eq(node.insert(renumber(count + i)), i);
}

}  // namespace
}  // namespace api
