// auth_key and FI_OFI_RDL_KEY_FILE.

#include <algorithm>

#include "api/support/pair.h"
#include "api/support/relay.h"
#include "api/support/statistics.h"
#include "api/support/usage.h"

namespace api {
namespace {

bool contains(Bytes whole, Bytes part) {
  return std::search(whole.begin(), whole.end(), part.begin(), part.end()) != whole.end();
}

constexpr std::string_view right_key = "0123456789abcdef0123456789abcdef";
constexpr std::string_view wrong_key = "0123456789abcdef0123456789abcdeg";

std::uint8_t* copy_of(std::string_view key) {
  return heap_copy({reinterpret_cast<const std::uint8_t*>(key.data()), key.size()});
}

// An empty key stands for none.
Options keyed(std::string_view domain_key, std::string_view endpoint_key = {},
              fi_ep_type type = FI_EP_RDM) {
  return {.type = type, .adjust_hints = [=](fi_info& hints) {
            if (!domain_key.empty()) hints.domain_attr->auth_key = copy_of(domain_key);
            if (!endpoint_key.empty()) hints.ep_attr->auth_key = copy_of(endpoint_key);
            hints.domain_attr->auth_key_size = domain_key.size();
            hints.ep_attr->auth_key_size = endpoint_key.size();
          }};
}

void expect_kept_out(Endpoint& stranger, Node& target, Where where = Where::here()) {
  const Region region(target, blank(100));
  const Buffer message = payload(100);
  stranger.meet(target.name());
  stranger.send(message, {.flags = FI_TRANSMIT_COMPLETE});
  stranger.write(message, region.at());
  for (int i = 0; i < 2; ++i)
    expect_mentions(stranger.tx.failed(message.data(), FI_EKEYREJECTED, where).message, "key",
                    where);
  expect_blank(region.bytes, where);
  expect_eq(statistics_of(target).unexpected_messages, 0, where);
}

API_CASE(key, the_same_on_a_domain_or_an_endpoint) {
  for (const fi_ep_type type : {FI_EP_RDM, FI_EP_MSG}) {
    // An endpoint's key replaces its domain's.
    Pair pair(keyed(right_key, {}, type), keyed(wrong_key, right_key, type));
    for (const std::size_t size : boundary_sizes) transfer(pair.a, pair.b, size);
    pair.expect_quiet();
  }
}

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> mismatches{
    {{wrong_key, right_key}, {{}, right_key}, {right_key, {}}}};

API_CASE(key, a_wrong_or_missing_one_fails_and_says_so) {
  const Setting no_file("KEY_FILE", nullptr);
  for (const auto& [ours, theirs] : mismatches) {
    const Note note(show(ours) + " against " + show(theirs));
    Node stranger(Side::a, keyed(ours));
    Pair pair(keyed(theirs));
    transfer(pair.a, pair.b);
    expect_kept_out(stranger, pair.b);
    pair.expect_quiet();
  }
}

API_CASE(key, a_wrong_or_missing_one_makes_no_connection) {
  const Setting no_file("KEY_FILE", nullptr);
  for (const auto& [ours, theirs] : mismatches) {
    const Listener listener(keyed(theirs, {}, FI_EP_MSG));
    Node client(Side::a, keyed(ours, {}, FI_EP_MSG));
    connect(client, listener.name());
    expect_mentions(client.events->failed(FI_EKEYREJECTED).message, "key");
    expect(listener.events.events.empty());
  }
}

API_CASE(key, a_short_one_is_refused) {
  expect_eq(query(Side::a, keyed("short")).result, -FI_ENODATA);
  const Domain domain;
  const Info info(fi_dupinfo(domain.info.get()));
  keyed({}, "short").adjust_hints(*info);
  Owned<fid_ep> ep;
  expect_refused(fi_endpoint(domain.domain, info.get(), ep.out(), nullptr));
}

API_CASE(key, keys_in_the_address_vector_are_refused) {
  // FI_AV_AUTH_KEY, of libfabric 1.20.
  const auto in_the_vector = [](fi_info& hints) { hints.domain_attr->auth_key_size = SIZE_MAX; };
  expect_eq(query(Side::a, {.adjust_hints = in_the_vector}).result, -FI_ENODATA);
}

API_CASE(key, a_regions_own_is_enforced_or_refused) {
  Pair pair(keyed(right_key));
  Buffer memory = blank(8);
  const iovec iov = iov_of(memory);
  Buffer key(wrong_key.begin(), wrong_key.end());
  const fi_mr_attr attr{.mr_iov = &iov,
                        .iov_count = 1,
                        .access = remote_access,
                        .requested_key = 1,
                        .auth_key_size = key.size(),
                        .auth_key = key.data()};
  Owned<fid_mr> mr;
  if (const int result = fi_mr_regattr(pair.b.domain, &attr, 0, mr.out())) expect_refused(result);
  const Buffer word = payload(8);
  pair.a.write(word, {0, 1});
  expect(pair.a.tx.next().error != 0);
  expect_blank(memory);
}

struct NodeWithKeyFile : private TemporaryFile, private Setting, Node {
  explicit NodeWithKeyFile(const std::string& text)
      : TemporaryFile(text), Setting("KEY_FILE", path()) {}
};

API_CASE(key, a_file_means_the_same_with_any_line_end) {
  Node b(Side::b, keyed(right_key));
  for (const char* end : {"", "\n", "\r\n"}) {
    NodeWithKeyFile a(std::string(right_key) + end);
    a.meet(b.name());
    transfer(a, b);
  }
  NodeWithKeyFile stranger(std::string(wrong_key) + "\n");
  expect_kept_out(stranger, b);
}

API_CASE(key, a_bad_file_is_refused_by_name) {
  const Info info = info_for(Side::a);
  const TemporaryFile empty;
  const TemporaryFile only_a_line_end("\r\n");
  const TemporaryFile too_short("secret\n");
  for (const char* path :
       {empty.path(), only_a_line_end.path(), too_short.path(), "/no/such/key", "/"}) {
    const Note note(path);
    const Setting file("KEY_FILE", path);
    Owned<fid_fabric> fabric;
    const std::string said = standard_error_of(
        [&] { expect_refused(fi_fabric(info->fabric_attr, fabric.out(), nullptr)); });
    expect_mentions(said, "FI_OFI_RDL_KEY_FILE");
    expect_mentions(said, path);
    expect(said.find("secret") == std::string::npos);
  }
}

bool shows_on_the_wire(const Options& for_a, const Options& for_b) {
  const Buffer secret = payload(32);
  Node a(Side::a, for_a);
  Node b(Side::b, for_b);
  const Relay relay(a, b);
  for (int i = 0; i < 2; ++i) {
    a.send(secret, {.flags = FI_TRANSMIT_COMPLETE});
    a.tx.next();
  }
  a.ep.close();
  return std::ranges::any_of(relay.recording(), [&](const Relay::Datagram& datagram) {
    return contains(datagram.bytes, secret);
  });
}

API_CASE_NEEDING(own_network, key, hides_the_data_even_from_a_peer_without_one) {
  const Setting no_file("KEY_FILE", nullptr);
  expect(shows_on_the_wire({}, {}));
  expect(!shows_on_the_wire(keyed(right_key), keyed(right_key)));
  expect(!shows_on_the_wire(keyed(right_key), {}));
}

// With one key stream, two sessions that send the same would have whole blocks in common.
API_CASE_NEEDING(own_network, key, each_session_has_keys_of_its_own) {
  std::vector<Buffer> seen;
  for (int session = 0; session < 2; ++session) {
    Node a(Side::a, keyed(right_key));
    Node b(Side::b, keyed(right_key));
    const Relay relay(a, b);
    const Buffer zeros(5000);
    for (auto [from, to] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
      from->inject(zeros);
      to->expect_message(zeros);
    }
    a.ep.close();
    for (const Relay::Datagram& datagram : relay.recording()) {
      if (datagram.bytes.size() < 900) continue;
      const Bytes block = Bytes(datagram.bytes).subspan(500, 16);
      if (std::ranges::count(block, 0) == 16) continue;  // Padding.
      for (const Buffer& earlier : seen)
        expect(earlier == datagram.bytes || !contains(earlier, block));
      seen.push_back(datagram.bytes);
    }
  }
  expect_at_least(seen.size(), 12);
}

API_CASE_NEEDING(own_network, key, changed_and_repeated_datagrams_are_dropped) {
  Node a(Side::a, keyed(right_key));
  Node b(Side::b, keyed(right_key));
  Random random(6);
  std::atomic<bool> tampering{false};
  const Relay relay(a, b, [&](Relay::Datagram& datagram) {
    const std::size_t span = random() % 2 == 0 ? datagram.bytes.size()
                                               : std::min<std::size_t>(48, datagram.bytes.size());
    if (tampering && random.below(8) == 0)
      datagram.bytes[random.below(span)] ^= static_cast<std::uint8_t>(1U << random.below(8));
    return true;
  });
  const Region region(b, Buffer(8));
  transfer(a, b);
  tampering = true;
  std::uint64_t before = 0;
  for (std::uint64_t i = 0; i < 10; ++i) {
    transfer(a, b, 50000);
    a.fetch_increment(before, region.at());
    a.tx.done();
    expect_eq(before, i);
  }
  tampering = false;
  expect(statistics_of(b).dropped_bad_seal > 0);
  for (const Relay::Datagram& datagram : relay.recording()) {
    relay.deliver(datagram);
    progress();
  }
  a.fetch_increment(before, region.at());
  a.tx.done();
  expect_eq(before, 10);
  expect_eq(statistics_of(b).unexpected_messages, 0);
  a.ep.close();
}

}  // namespace
}  // namespace api
