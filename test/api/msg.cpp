// Sending and receiving, tagged and not: sizes, call variants, order and truncation.

#include <algorithm>

#include "api/support/pair.h"

namespace api {
namespace {

constexpr std::uint64_t tag = 0x8877665544332211;
constexpr std::uint64_t data = 0xf1e2d3c4b5a69788;

void with_each_kind(const std::function<void(const With&)>& body) {
  for (const With& kind : {With{}, With{.tag = tag}}) {
    const Note note(kind.tag ? "a tag" : "no tag");
    body(kind);
  }
}

std::uint64_t kind_flag(const With& kind) { return kind.tag ? FI_TAGGED : FI_MSG; }

API_CASE(msg, every_size_into_a_posted_receive) {
  with_each_type([](Pair& pair) {
    with_each_kind([&](const With& kind) {
      for (const std::size_t size : boundary_sizes) {
        const Note note("size", size);
        const Buffer message = payload(size);
        Buffer room = blank(size + 10);
        pair.b.receive(room, kind);
        pair.a.send(message, kind);
        expect_eq(pair.b.received(room, message).flags, FI_RECV | kind_flag(kind));
        expect_blank(part(room, size));
        expect_eq(pair.a.tx.done().flags, FI_SEND | kind_flag(kind));
      }
    });
  });
}

API_CASE(msg, every_size_unexpected) {
  with_each_type([](Pair& pair) {
    with_each_kind([&](const With& kind) {
      std::vector<Buffer> messages;
      for (const std::size_t size : boundary_sizes)
        pair.a.send(messages.emplace_back(payload(size)), kind);
      transfer(pair.a, pair.b);
      for (const Buffer& message : messages) pair.b.expect_message(message, kind);
      pair.a.tx.drain(messages.size());
    });
  });
}

struct SendCall {
  const char* name;
  With kind;
  bool completes;
  ssize_t (*call)(fid_ep*, const Buffer&, fi_addr_t, void*);
};

constexpr std::array send_calls{
    SendCall{"fi_send",
             {},
             true,
             [](fid_ep* ep, const Buffer& b, fi_addr_t to, void* context) {
               return fi_send(ep, b.data(), b.size(), nullptr, to, context);
             }},
    SendCall{"fi_senddata",
             {.data = data},
             true,
             [](fid_ep* ep, const Buffer& b, fi_addr_t to, void* context) {
               return fi_senddata(ep, b.data(), b.size(), nullptr, data, to, context);
             }},
    SendCall{"fi_inject",
             {},
             false,
             [](fid_ep* ep, const Buffer& b, fi_addr_t to, void*) {
               return fi_inject(ep, b.data(), b.size(), to);
             }},
    SendCall{"fi_injectdata",
             {.data = data},
             false,
             [](fid_ep* ep, const Buffer& b, fi_addr_t to, void*) {
               return fi_injectdata(ep, b.data(), b.size(), data, to);
             }},
    SendCall{"fi_tsend",
             {.tag = tag},
             true,
             [](fid_ep* ep, const Buffer& b, fi_addr_t to, void* context) {
               return fi_tsend(ep, b.data(), b.size(), nullptr, to, tag, context);
             }},
    SendCall{"fi_tsenddata",
             {.tag = tag, .data = data},
             true,
             [](fid_ep* ep, const Buffer& b, fi_addr_t to, void* context) {
               return fi_tsenddata(ep, b.data(), b.size(), nullptr, data, to, tag, context);
             }},
    SendCall{"fi_tinject",
             {.tag = tag},
             false,
             [](fid_ep* ep, const Buffer& b, fi_addr_t to, void*) {
               return fi_tinject(ep, b.data(), b.size(), to, tag);
             }},
    SendCall{"fi_tinjectdata",
             {.tag = tag, .data = data},
             false,
             [](fid_ep* ep, const Buffer& b, fi_addr_t to, void*) {
               return fi_tinjectdata(ep, b.data(), b.size(), data, to, tag);
             }},
};

void check_send_call(Pair& pair, const SendCall& variant, std::size_t size) {
  const Note note(variant.name, size);
  const Buffer message = payload(size);
  Buffer source = message;
  post([&] { return variant.call(pair.a.ep, source, pair.a.peer, &source); });
  if (!variant.completes) std::ranges::fill(source, 0);

  Buffer room = blank(size + 1);
  fid_ep* ep = pair.b.ep;
  expect_ok(variant.kind.tag
                ? fi_trecv(ep, room.data(), size, nullptr, FI_ADDR_UNSPEC, tag, 0, room.data())
                : fi_recv(ep, room.data(), size, nullptr, FI_ADDR_UNSPEC, room.data()));
  const Entry entry = pair.b.received(room, message);
  expect_eq(entry.flags,
            FI_RECV | kind_flag(variant.kind) | (variant.kind.data ? FI_REMOTE_CQ_DATA : 0));
  if (variant.kind.data) expect_eq(entry.data, data);
  if (variant.kind.tag) expect_eq(entry.tag, tag);
  if (variant.completes)
    expect_eq(pair.a.tx.done(&source).flags, FI_SEND | kind_flag(variant.kind));
}

API_CASE(msg, every_call_with_one_buffer) {
  with_each_type([](Pair& pair) {
    for (const SendCall& variant : send_calls) {
      for (const std::size_t size :
           {std::size_t{0}, std::size_t{50}, pair.a.info->tx_attr->inject_size})
        check_send_call(pair, variant, size);
      if (variant.completes) check_send_call(pair, variant, 200000);
    }
  });
}

void check_vectors(Pair& pair, const With& kind, const Scattered& source, const Scattered& room) {
  fid_ep* a = pair.a.ep;
  fid_ep* b = pair.b.ep;
  const fi_addr_t to = pair.a.peer;
  post([&] {
    return kind.tag ? fi_tsendv(a, source.iov(), nullptr, source.count(), to, tag, a)
                    : fi_sendv(a, source.iov(), nullptr, source.count(), to, a);
  });
  if (source.count() % 2 == 0) transfer(pair.a, pair.b);
  expect_ok(kind.tag ? fi_trecvv(b, room.iov(), nullptr, room.count(), FI_ADDR_UNSPEC, tag, 0, b)
                     : fi_recvv(b, room.iov(), nullptr, room.count(), FI_ADDR_UNSPEC, b));
  expect_eq(pair.b.rx.done(b).len, source.gather().size());
  expect_same(room.gather(), source.gather());
  pair.a.tx.done(a);
}

API_CASE(msg, scatter_and_gather) {
  Pair pair;
  const std::size_t most =
      std::min(pair.a.info->tx_attr->iov_limit, pair.b.info->rx_attr->iov_limit);
  expect_at_least(most, 4);
  with_each_kind([&](const With& kind) {
    for (const std::size_t size : {2UL, 60UL, 5000UL, 40000UL, rendezvous_size}) {
      for (std::size_t count = 1; count <= most; ++count) {
        const Note note("size " + show(size) + " in " + show(count));
        check_vectors(pair, kind, {payload(size), count}, {blank(size), most + 1 - count});
      }
    }
  });
}

// As Open MPI's MPI_Ssend does.
API_CASE(msg, a_null_vector_is_an_empty_message) {
  Pair pair;
  fi_msg_tagged tagged{.addr = pair.a.peer, .tag = tag, .context = &pair};
  post([&] { return fi_tsendmsg(pair.a.ep, &tagged, 0); });
  tagged.addr = FI_ADDR_UNSPEC;
  expect_ok(fi_trecvmsg(pair.b.ep, &tagged, 0));
  expect_eq(pair.b.rx.done(&pair).len, 0);
  pair.a.tx.done(&pair);

  expect_ok(fi_recvv(pair.b.ep, nullptr, nullptr, 0, FI_ADDR_UNSPEC, &pair));
  post([&] { return fi_sendv(pair.a.ep, nullptr, nullptr, 0, pair.a.peer, &pair); });
  expect_eq(pair.b.rx.done(&pair).len, 0);
  pair.a.tx.done(&pair);
}

API_CASE(msg, inject_flag_keeps_data_and_context) {
  Pair pair;
  with_each_kind([&](const With& kind) {
    for (const std::uint64_t level : {0ULL, FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE}) {
      const Buffer message = payload(pair.a.info->tx_attr->inject_size);
      Buffer source = message;
      pair.a.send(source,
                  {.tag = kind.tag, .data = data, .flags = FI_INJECT | level, .context = &pair});
      std::ranges::fill(source, 0);
      expect_eq(pair.b.expect_message(message, kind).data, data);
      pair.a.tx.done(&pair);
    }
  });
}

void check_truncation(Pair& pair, const With& kind, std::size_t size, std::size_t kept, bool late) {
  const Note note("size " + show(size) + " into " + show(kept) + (late ? ", late" : ""));
  const Buffer message = payload(size);
  const Buffer next = payload(30);
  Buffer room = blank(kept + 16);
  if (!late) pair.b.receive(part(room, 0, kept), kind);
  pair.a.send(message, {.tag = kind.tag, .data = data});
  pair.a.inject(next, kind);
  if (late) {
    transfer(pair.a, pair.b);
    pair.b.receive(part(room, 0, kept), kind);
  }
  const Entry entry = pair.b.rx.failed(room.data(), FI_ETRUNC);
  expect_eq(entry.len, kept);
  expect_eq(entry.overflow, size - kept);
  expect_bits(entry.flags, FI_RECV | kind_flag(kind) | FI_REMOTE_CQ_DATA);
  expect_eq(entry.data, data);
  if (kind.tag) expect_eq(entry.tag, tag);
  expect_same(part(room, 0, kept), Bytes(message).first(kept));
  pair.b.expect_message(next, kind);
  pair.a.tx.done(message.data());
  expect_blank(part(room, kept));
}

API_CASE(msg, truncation) {
  with_each_type([](Pair& pair) {
    with_each_kind([&](const With& kind) {
      for (const auto& [size, kept] : {std::pair{100U, 16U},
                                       {100000U, 16U},
                                       {1U, 0U},
                                       {100000U, 0U},
                                       {40000U, 39999U},
                                       {700000U, 600000U}}) {
        check_truncation(pair, kind, size, kept, false);
        check_truncation(pair, kind, size, kept, true);
      }
    });
  });
}

API_CASE(msg, sends_match_in_order) {
  with_each_type([](Pair& pair) {
    Random random(1);
    std::vector<Buffer> messages;
    std::vector<Buffer> rooms;
    for (std::size_t i = 0; i < scaled(600); ++i) {
      messages.push_back(payload(1 + random.below(i % 40 == 0 ? rendezvous_size : 3000)));
      rooms.push_back(blank(messages.back().size()));
    }
    std::size_t posted = 0;
    for (const Buffer& message : messages) {
      pair.a.send(message, {.flags = &message != &messages.back() && random() % 2 ? FI_MORE : 0});
      while (posted < rooms.size() && random() % 2 == 0) pair.b.receive(rooms[posted++]);
      if (random() % 8 == 0) progress();
    }
    while (posted < rooms.size()) pair.b.receive(rooms[posted++]);
    for (std::size_t i = 0; i < rooms.size(); ++i) pair.b.received(rooms[i], messages[i]);
    pair.a.tx.drain(messages.size());
  });
}

API_CASE(msg, tagged_and_untagged_never_meet) {
  Pair pair;
  const Buffer plain = payload(10);
  const Buffer tagged = payload(10);
  Buffer room = blank(10);
  pair.b.receive(room, {.tag = 0, .ignore = UINT64_MAX});
  pair.a.inject(plain);
  pair.a.inject(tagged, {.tag = 0});
  pair.b.received(room, tagged);
  pair.b.expect_message(plain);
}

API_CASE(msg, to_self) {
  Node node(Side::a, {.caps = usual_caps | FI_SOURCE});
  node.meet(node.name());
  for (const std::size_t size : boundary_sizes) {
    const Buffer message = payload(size);
    node.send(message);
    expect_eq(node.expect_message(message).source, node.peer);
    node.tx.done();
  }
}

API_CASE(msg, both_sides_speak_first) {
  for (const std::size_t size : typical_sizes) {
    Pair pair;
    const Buffer from_a = payload(size);
    const Buffer from_b = payload(size);
    pair.a.send(from_a);
    pair.b.send(from_b);
    pair.a.expect_message(from_b);
    pair.b.expect_message(from_a);
    pair.a.tx.done();
    pair.b.tx.done();
    pair.expect_quiet();
  }
}

API_CASE(msg, permanent_errors_are_returned_as_themselves) {
  Pair pair;
  const fi_info& info = *pair.a.info;
  const Buffer large = payload(info.tx_attr->inject_size + 1);
  expect_eq(fi_inject(pair.a.ep, large.data(), large.size(), pair.a.peer), -FI_EMSGSIZE);
  expect_eq(pair.a.try_send(large, {.tag = tag, .flags = FI_INJECT}), -FI_EMSGSIZE);
  expect_eq(pair.a.try_send(large, {.peer = pair.a.peer + 1}), -FI_EINVAL);
  expect_eq(pair.a.try_send(large, {.peer = FI_ADDR_UNSPEC}), -FI_EINVAL);
  const Scattered many(large, std::max(info.tx_attr->iov_limit, info.rx_attr->iov_limit) + 1);
  expect_eq(fi_sendv(pair.a.ep, many.iov(), nullptr, many.count(), pair.a.peer, nullptr),
            -FI_EINVAL);
  expect_eq(fi_recvv(pair.b.ep, many.iov(), nullptr, many.count(), FI_ADDR_UNSPEC, nullptr),
            -FI_EINVAL);
  expect_refused(pair.a.try_send(large, {.flags = FI_MULTICAST}));
  pair.expect_quiet();
}

}  // namespace
}  // namespace api
