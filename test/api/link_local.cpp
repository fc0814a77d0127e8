// Link-local IPv6 peers. A name's scope is an interface index of the host that wrote it.

#include <net/if.h>
#include <netinet/in.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "api/support/network.h"
#include "api/support/pair.h"
#include "api/support/process.h"

namespace api {
namespace {

constexpr std::uint64_t directed_caps = usual_caps | FI_DIRECTED_RECV | FI_SOURCE;

Options at(const char* node, fi_ep_type type = FI_EP_RDM) {
  return {.caps = type == FI_EP_RDM ? directed_caps : usual_caps, .type = type, .node = node};
}

void bring_up(const std::string& interface, const std::string& address) {
  configure_network("ip link set " + interface + " addrgenmode none up && ip address add " +
                    address + "/64 dev " + interface + " nodad");
}

// A wire from fe80::1 on NAME0 to fe80::2 on NAME1. Each end's index is valid at the other end too,
// where it names the wrong interface.
void lay_wire(const std::string& name) {
  configure_network("ip link add " + name + "0 type veth peer name " + name + "1");
  bring_up(name + "0", "fe80::1");
  bring_up(name + "1", "fe80::2");
  await_carrier(name + "0");
  await_carrier(name + "1");
}

Buffer with_scope(Buffer name, std::uint32_t scope) {
  std::memcpy(&name.at(offsetof(sockaddr_in6, sin6_scope_id)), &scope, sizeof scope);
  return name;
}

void with_each_pair_of_links(const std::function<void()>& body) {
  for (const char* a : {"socket", "core"}) {
    for (const char* b : {"socket", "core"}) {
      const Note note(std::string(a) + " and " + b);
      const Variable link_a("RDL_TEST_LINK_A", a);
      const Variable link_b("RDL_TEST_LINK_B", b);
      body();
    }
  }
}

void expect_from(Endpoint& receiver, Bytes message, fi_addr_t source) {
  expect_eq(receiver.expect_message(message, {.tag = 1, .peer = source}).source, source);
}

void talk(Endpoint& one, Endpoint& other) {
  for (const auto& [from, to] : {std::pair{&one, &other}, {&other, &one}}) {
    const Buffer message = payload(20000);
    from->send(message, {.tag = 1});
    expect_from(*to, message, to->peer);
    from->tx.done();
  }
}

API_CASE_NEEDING(own_network, link_local, names_with_the_peers_own_scope) {
  lay_wire("v");
  with_each_pair_of_links([] {
    Pair pair(at("fe80::1%v0"), at("fe80::2%v1"));
    talk(pair.a, pair.b);
    expect_same(pair.a.lookup(pair.a.peer), pair.b.name());
    expect_same(pair.b.lookup(pair.b.peer), pair.a.name());

    // No scope, and one that this host lacks.
    for (const std::uint32_t scope : {0U, 9999U}) {
      pair.a.remove(pair.a.peer);
      const Buffer message = payload(8);
      pair.b.inject(message);
      expect_eq(pair.a.expect_message(message).source, FI_ADDR_NOTAVAIL);
      const Buffer name = with_scope(pair.b.name(), scope);
      pair.a.meet(name);
      talk(pair.a, pair.b);
      expect_same(pair.a.lookup(pair.a.peer), name);
    }
  });
}

API_CASE_NEEDING(own_network, link_local, connections) {
  lay_wire("v");
  with_each_pair_of_links([] {
    Listener listener(at("fe80::2%v1", FI_EP_MSG));
    Node client(Side::a, at("fe80::1%v0", FI_EP_MSG));
    // With the listener's true index, the kernel would deliver it without the wire.
    connect(client, with_scope(listener.name(), 9999));
    const Event request = listener.events.happened(FI_CONNREQ, listener.pep.fid());
    Node server(Side::b, at("fe80::2%v1", FI_EP_MSG), request.info.get());
    accept(server, client);
    transfer(client, server, 20000);
    transfer(server, client, 20000);
    expect_ok(fi_shutdown(client.ep, 0));
    server.events->happened(FI_SHUTDOWN, server.ep.fid());
  });
}

API_CASE_NEEDING(own_network, link_local, a_name_that_another_user_of_the_vector_inserted) {
  lay_wire("v");
  const std::string name = "link-local-" + std::to_string(std::random_device()());
  Options shared = at("fe80::1%v0");
  shared.av.name = name.c_str();
  Node a(Side::a, shared);
  const Domain other_user(Side::a, shared);
  Node b(Side::b, at("fe80::2%v1"));
  b.meet(a.name());
  a.peer = other_user.insert(b.name());
  talk(b, a);
}

// Both peers are fe80::2 with one port, and only the scope tells them apart.
API_CASE_NEEDING(own_network | socket_link, link_local, one_address_on_two_interfaces) {
  lay_wire("v");
  lay_wire("w");
  Node hub(Side::a, at("::"));
  std::deque<Node> peers;
  std::vector<fi_addr_t> addresses;
  for (const std::string wire : {"v", "w"}) {
    const std::string node = "fe80::2%" + wire + "1";
    Options options = at(node.c_str());
    options.service = "7000";
    Node& peer = peers.emplace_back(Side::b, options);
    peer.meet(socket_address("fe80::1", port_of(hub.name())));
    addresses.push_back(hub.insert(with_scope(peer.name(), if_nametoindex((wire + "0").c_str()))));
  }
  for (const std::size_t i : {0U, 1U, 0U}) {
    hub.peer = addresses[i];
    talk(hub, peers[i]);
  }
}

// The host has one interface that could be meant, and none with the peer's index.
API_CASE_NEEDING(own_network, link_local, a_wildcard_endpoint_and_another_host) {
  with_each_pair_of_links([] {
    const Buffer ping = payload(20000, 1);
    const Buffer pong = payload(20000, 2);
    Process other_host([&](Channel& parent) {
      enter_own_network();
      pid_t process = getpid();
      parent.send(bytes_of(process));
      parent.receive();
      bring_up("v1", "fe80::2");
      await_carrier("v1");
      {
        Node b(Side::b, at("fe80::2%v1"));
        parent.send(b.name());
        b.meet(parent.receive());
        expect_from(b, ping, b.peer);
        b.send(pong, {.tag = 1});
        b.tx.done();
      }
      configure_network("ip link delete v1");
    });
    pid_t process = 0;
    std::memcpy(&process, other_host.receive().data(), sizeof process);
    configure_network("ip link add v0 index 7 type veth peer name v1 index 9 netns " +
                      std::to_string(process));
    bring_up("v0", "fe80::1");
    other_host.send();
    await_carrier("v0");
    Node a(Side::a, at("::"));
    a.meet(other_host.receive());
    other_host.send(with_scope(socket_address("fe80::1", port_of(a.name())), 7));
    a.send(ping, {.tag = 1});
    expect_from(a, pong, a.peer);
    a.tx.done();
    other_host.expect_success();
  });
}

}  // namespace
}  // namespace api
