// Addresses from and to text.

#include "api/support/network.h"
#include "api/support/pair.h"

namespace api {
namespace {

API_CASE_NEEDING(own_network, av, insertsvc) {
  for (const char* node : {"127.0.0.1", "::1"}) {
    const Note note(node);
    Node a(Side::a, {.node = node});
    Node b(Side::b, {.node = node, .service = "5000"});
    expect_eq(fi_av_insertsvc(a.av, node, "5000", &a.peer, 0, nullptr), 1);
    expect_same(a.lookup(a.peer), b.name());
    transfer(a, b);
  }
}

API_CASE_NEEDING(own_network, av, insertsvc_of_nonsense) {
  const Domain domain;
  for (const auto& [node, service] :
       {std::pair{"127.0.0.1", "65536"}, std::pair{"127.0.0.1", "no-such-service"},
        std::pair{"not a host", "5000"}}) {
    const Note note(std::string(node) + " " + service);
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    expect(fi_av_insertsvc(domain.av, node, service, &address, 0, nullptr) <= 0);
    expect_eq(address, FI_ADDR_NOTAVAIL);
  }
  expect_eq(domain.insert(socket_address("127.0.0.1", 1)), 0);
}

API_CASE_NEEDING(ip, av, insertsym) {
  for (const auto& [own, first, second] : {std::array{"127.0.0.1", "10.1.1.255", "10.1.2.0"},
                                           std::array{"::1", "fd00::ff", "fd00::100"}}) {
    const Note note(first);
    const Domain domain(Side::a, {.node = own});
    std::array<fi_addr_t, 6> addresses{};
    std::array<int, 6> errors{1, 1, 1, 1, 1, 1};
    expect_eq(fi_av_insertsym(domain.av, first, 2, "5000", 3, addresses.data(), FI_SYNC_ERR,
                              errors.data()),
              6);
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      expect_eq(addresses[i], i);
      expect_ok(errors[i]);
      expect_same(domain.lookup(i),
                  socket_address(i < 3 ? first : second, static_cast<std::uint16_t>(5000 + i % 3)));
    }
  }
}

API_CASE_NEEDING(ip, av, insertsym_does_not_wrap_the_port) {
  const Domain domain;
  std::array<fi_addr_t, 3> addresses{};
  expect(fi_av_insertsym(domain.av, "10.1.1.1", 1, "65534", 3, addresses.data(), 0, nullptr) < 3);
}

API_CASE_NEEDING(ip, av, straddr_uses_libfabrics_notation) {
  expect_eq(Domain().text_of(socket_address("10.1.2.3", 77)), "fi_sockaddr_in://10.1.2.3:77");
  expect_eq(Domain(Side::a, {.node = "::1"}).text_of(socket_address("fd00::5", 77)),
            "fi_sockaddr_in6://[fd00::5]:77");
}

API_CASE(av, straddr_into_a_short_buffer) {
  const Node node;
  const Buffer name = node.name();
  const std::string text = node.text_of(name);
  for (const std::size_t room : {std::size_t{1}, std::size_t{10}, text.size(), text.size() + 1}) {
    Buffer memory = blank(text.size() + 2);
    auto* characters = reinterpret_cast<char*>(memory.data());
    std::size_t size = room;
    expect(fi_av_straddr(node.av, name.data(), characters, &size) == characters);
    expect_eq(size, text.size() + 1);
    expect_eq(std::string(characters), text.substr(0, room - 1));
    expect_blank(part(memory, room));
  }
}

API_CASE(av, straddr_gives_a_node_for_insertsvc) {
  Node a(Side::a);
  Node b(Side::b);
  expect_eq(fi_av_insertsvc(a.av, b.text_of(b.name()).c_str(), nullptr, &a.peer, 0, nullptr), 1);
  transfer(a, b);
}

}  // namespace
}  // namespace api
