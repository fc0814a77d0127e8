// Reads and writes that succeed: sizes, call variants, segments and order.

#include <algorithm>

#include "api/support/pair.h"

namespace api {
namespace {

constexpr std::uint64_t data = 0x0102030405060708;

API_CASE(rma, every_size) {
  with_each_type([](Pair& pair) {
    for (const std::size_t size : boundary_sizes) {
      const Note note("size", size);
      Region region(pair.b, blank(size + 20));
      const Buffer source = payload(size);
      pair.a.write(source, region.at(7));
      expect_eq(pair.a.tx.done().flags, FI_RMA | FI_WRITE);
      expect_blank(part(region.bytes, 0, 7));
      expect_same(part(region.bytes, 7, size), source);
      expect_blank(part(region.bytes, 7 + size));

      Buffer room = blank(size + 1);
      pair.a.read(part(room, 0, size), region.at(7));
      expect_eq(pair.a.tx.done(room.data()).flags, FI_RMA | FI_READ);
      expect_same(part(room, 0, size), source);
      expect_blank(part(room, size));
    }
  });
}

struct WriteCall {
  const char* name;
  bool completes;
  bool has_data;
  ssize_t (*post)(const Poster&, Buffer&, Remote);
};

constexpr std::array write_calls{
    WriteCall{"fi_write", true, false,
              [](const Poster& a, Buffer& b, Remote r) {
                return fi_write(a.ep, b.data(), b.size(), nullptr, a.peer, r.address, r.key,
                                b.data());
              }},
    WriteCall{"fi_writev", true, false,
              [](const Poster& a, Buffer& b, Remote r) {
                const std::array iov{iov_of(part(b, 0, 5)), iov_of({}), iov_of(part(b, 5))};
                return fi_writev(a.ep, iov.data(), nullptr, iov.size(), a.peer, r.address, r.key,
                                 b.data());
              }},
    WriteCall{"fi_writedata", true, true,
              [](const Poster& a, Buffer& b, Remote r) {
                return fi_writedata(a.ep, b.data(), b.size(), nullptr, data, a.peer, r.address,
                                    r.key, b.data());
              }},
    WriteCall{
        "fi_writemsg", true, true,
        [](const Poster& a, Buffer& b, Remote r) { return a.try_write(b, r, {.data = data}); }},
    WriteCall{"fi_inject_write", false, false,
              [](const Poster& a, Buffer& b, Remote r) {
                return fi_inject_write(a.ep, b.data(), b.size(), a.peer, r.address, r.key);
              }},
    WriteCall{"fi_inject_writedata", false, true,
              [](const Poster& a, Buffer& b, Remote r) {
                return fi_inject_writedata(a.ep, b.data(), b.size(), data, a.peer, r.address,
                                           r.key);
              }},
};

void check_write_call(Pair& pair, const WriteCall& call, std::size_t size) {
  const Note note(call.name, size);
  const Region region(pair.b, blank(size));
  const Buffer expected = payload(size);
  Buffer source = expected;
  post([&] { return call.post(pair.a, source, region.at()); });
  if (call.completes) pair.a.tx.done(source.data());
  std::ranges::fill(source, 0);
  if (call.has_data) {
    const Entry entry = pair.b.rx.done(nullptr);
    expect_eq(entry.flags, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
    expect_eq(entry.data, data);
    expect_eq(entry.source, pair.b.peer);
  } else {
    transfer(pair.a, pair.b);
  }
  expect_same(region.bytes, expected);
}

API_CASE(rma, every_write_call) {
  Pair pair({.caps = usual_caps | FI_SOURCE});
  // Remote CQ data must not use it up.
  Buffer room = blank(8);
  pair.b.receive(room);
  for (const WriteCall& call : write_calls) {
    check_write_call(pair, call, 10);
    check_write_call(pair, call, pair.a.info->tx_attr->inject_size);
    if (call.completes) check_write_call(pair, call, 600000);
  }
  pair.expect_quiet();
}

API_CASE(rma, every_read_call) {
  Pair pair;
  for (const std::size_t size : typical_sizes) {
    const Region region(pair.b, payload(size));
    Buffer room = blank(size);
    const Scattered pieces(room, 3);
    fid_ep* ep = pair.a.ep;
    post(
        [&] { return fi_read(ep, room.data(), size, nullptr, pair.a.peer, 0, region.key, &room); });
    post([&] { return fi_readv(ep, pieces.iov(), nullptr, 3, pair.a.peer, 0, region.key, ep); });
    pair.a.tx.done(&room);
    pair.a.tx.done(ep);
    expect_same(room, region.bytes);
    expect_same(pieces.gather(), region.bytes);
  }
}

void check_segments(Pair& pair, std::size_t size, std::size_t local_count,
                    std::size_t remote_count) {
  const Note note(show(size) + " bytes from " + show(local_count) + " to " + show(remote_count));
  const Buffer whole = payload(size);
  const Scattered source(whole, local_count);
  const Scattered shares(whole, remote_count);
  std::vector<Region> regions;
  std::vector<fi_rma_iov> remote;
  for (std::size_t i = 0; i < remote_count; ++i) {
    const std::size_t length = shares.iov()[i].iov_len;
    remote.push_back(regions.emplace_back(pair.b, blank(i + length + 1)).range(i, length));
  }
  fi_msg_rma message{source.iov(), nullptr, local_count, pair.a.peer, remote.data(), remote_count};
  post([&] { return fi_writemsg(pair.a.ep, &message, 0); });
  pair.a.tx.done();
  std::size_t at = 0;
  for (std::size_t i = 0; i < remote_count; at += remote[i++].len) {
    expect_same(part(regions[i].bytes, i, remote[i].len), Bytes(whole).subspan(at, remote[i].len));
    expect_blank(part(regions[i].bytes, i + remote[i].len));
  }
  const Scattered room(blank(size), local_count);
  message.msg_iov = room.iov();
  post([&] { return fi_readmsg(pair.a.ep, &message, 0); });
  pair.a.tx.done();
  expect_same(room.gather(), whole);
}

API_CASE(rma, several_local_and_remote_segments) {
  Pair pair;
  const fi_tx_attr& limits = *pair.a.info->tx_attr;
  expect_at_least(limits.rma_iov_limit, 4);
  for (const std::size_t size : {3U, 5000U, 600000U}) {
    for (const std::size_t local : {std::size_t{1}, limits.iov_limit}) {
      for (std::size_t remote = 1; remote <= limits.rma_iov_limit; ++remote)
        check_segments(pair, size, local, remote);
    }
  }
}

API_CASE(rma, a_region_of_several_segments) {
  Pair pair;
  const Scattered memory(blank(300000),
                         std::min<std::size_t>(pair.b.info->domain_attr->mr_iov_limit, 4));
  Owned<fid_mr> mr;
  expect_ok(fi_mr_regv(pair.b.domain, memory.iov(), memory.count(), remote_access, 0, 1, 0,
                       mr.out(), nullptr));
  const Buffer source = payload(300000);
  Buffer room = blank(source.size());
  pair.a.write(source, {0, 1});
  pair.a.read(room, {0, 1});
  pair.a.tx.drain(2);
  expect_same(memory.gather(), source);
  expect_same(room, source);
}

API_CASE(rma, to_self) {
  Node node;
  node.meet(node.name());
  const Region region(node, blank(300000));
  const Buffer source = payload(300000);
  Buffer room = blank(source.size());
  node.write(source, region.at());
  node.read(room, region.at());
  node.tx.drain(2);
  expect_same(room, source);
}

Options ordered() {
  return {.caps = usual_caps | FI_FENCE, .adjust_hints = [](fi_info& hints) {
            hints.tx_attr->msg_order = hints.rx_attr->msg_order =
                FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAR | FI_ORDER_WAW |
                FI_ORDER_SAR | FI_ORDER_SAW | FI_ORDER_SAS;
          }};
}

// Writes and reads of one range in turn, all in flight at once.
void check_chain(Pair& pair, std::size_t size, std::size_t count, std::uint64_t write_flags) {
  const Note note("size", size);
  const Region region(pair.b, blank(size));
  std::vector<Buffer> written;
  std::vector<Buffer> seen;
  for (std::size_t i = 0; i < count; ++i) {
    pair.a.write(written.emplace_back(payload(size)), region.at(), {.flags = write_flags});
    pair.a.read(seen.emplace_back(blank(size)), region.at());
  }
  pair.a.tx.drain(2 * count);
  for (std::size_t i = 0; i < count; ++i) expect_same(seen[i], written[i]);
}

API_CASE(rma, reads_and_writes_keep_their_order) {
  Pair pair(ordered());
  const fi_ep_attr& limits = *pair.a.info->ep_attr;
  check_chain(pair, 8, 200, 0);
  check_chain(pair, std::min({limits.max_order_war_size, limits.max_order_raw_size, mebibyte}), 100,
              0);
}

API_CASE(rma, a_fence_orders_any_size) {
  Pair pair(ordered());
  check_chain(pair, 700000, 4, FI_FENCE);

  Region region(pair.b, payload(2 * mebibyte));
  const Buffer original = region.bytes;
  Buffer room = blank(original.size());
  pair.a.read(room, region.at());
  const Buffer notice = payload(1);
  pair.a.send(notice, {.flags = FI_FENCE});
  pair.b.expect_message(notice);
  std::ranges::fill(region.bytes, 0);
  pair.a.tx.drain(2);
  expect_same(room, original);
}

API_CASE(rma, nothing_overtakes_a_large_write) {
  Pair pair(ordered());
  Region region(pair.b, blank(2 * mebibyte));
  Buffer large = payload(region.bytes.size());
  const Buffer patch = payload(8);
  const std::size_t end = large.size() - 16;
  Buffer room = blank(16);
  pair.a.write(large, region.at());
  pair.a.write(patch, region.at(end));
  pair.a.read(room, region.at(end));
  pair.a.inject(patch);
  pair.b.expect_message(patch);
  expect_same(part(region.bytes, 0, end), part(large, 0, end));
  pair.a.tx.drain(3);
  expect_same(part(room, 0, 8), patch);
  expect_same(part(room, 8), part(large, end + 8));
}

// Replies must never wait behind requests, or both sides would stop.
API_CASE(rma, thousands_of_reads_in_both_directions) {
  Pair pair;
  const std::size_t count = scaled(4000);
  constexpr std::size_t size = 300;
  const Region at_a(pair.a, payload(count * size));
  const Region at_b(pair.b, payload(count * size));
  Buffer from_a = blank(count * size);
  Buffer from_b = blank(count * size);
  for (std::size_t at = 0; at < count * size; at += size) {
    pair.a.read(part(from_b, at, size), at_b.at(at));
    pair.b.read(part(from_a, at, size), at_a.at(at));
  }
  pair.a.tx.drain(count);
  pair.b.tx.drain(count);
  expect_same(from_a, at_a.bytes);
  expect_same(from_b, at_b.bytes);
}

}  // namespace
}  // namespace api
