#include "api/support/endpoint.h"

namespace api {

Buffer name_of(fid_t endpoint, Where where) {
  Buffer name(FI_NAME_MAX);
  std::size_t size = name.size();
  expect_ok(fi_getname(endpoint, name.data(), &size), where);
  name.resize(size);
  return name;
}

Endpoint::Endpoint(const Domain& owner, const Options& options, fi_info* request)
    : EndpointQueues{Queue(owner.domain, options.cq), Queue(owner.domain, options.cq), nullptr},
      home(owner) {
  expect_ok(fi_endpoint(owner.domain, request ? request : owner.info.get(), ep.out(), this));
  expect_ok(fi_ep_bind(ep, tx.cq.fid(), FI_TRANSMIT | options.cq_binding));
  expect_ok(fi_ep_bind(ep, rx.cq.fid(), FI_RECV | options.cq_binding));
  if (owner.av) {
    expect_ok(fi_ep_bind(ep, owner.av.fid(), 0));
  } else {
    events = std::make_unique<EventQueue>(owner.fabric);
    expect_ok(fi_ep_bind(ep, events->eq.fid(), 0));
  }
  if (options.enable) enable();
}

void Endpoint::bind(const Counter& counter, std::uint64_t flags, Where where) const {
  expect_ok(fi_ep_bind(ep, counter.cntr.fid(), flags), where);
}

void Endpoint::enable(Where where) const { expect_ok(fi_enable(ep), where); }

void Endpoint::pause() {
  tx.pause();
  rx.pause();
  if (events) events->pause();
}

void Endpoint::resume() {
  tx.resume();
  rx.resume();
  if (events) events->resume();
}

Entry Endpoint::received(Bytes room, Bytes expected, Where where) {
  Entry entry = rx.done(room.data(), where);
  expect_eq(entry.len, expected.size(), where);
  expect_same(room.first(expected.size()), expected, where);
  return entry;
}

Entry Endpoint::expect_message(Bytes expected, const With& with, Where where) {
  constexpr std::size_t spare = 8;
  Buffer room = blank(expected.size() + spare);
  receive(room, with, where);
  Entry entry = received(room, expected, where);
  expect_blank(Bytes(room).last(spare), where);
  return entry;
}

Entry Endpoint::await_arrival(const With& with, Where where) {
  fi_context own_context{};
  With peek = with;
  peek.flags |= FI_PEEK | FI_COMPLETION;
  if (peek.context == nullptr) peek.context = &own_context;
  Entry entry;
  eventually(
      [&] {
        receive({}, peek, where);
        entry = rx.take(peek.context, where);
        return entry.error != FI_ENOMSG;
      },
      where);
  expect_outcome(entry, 0, where);
  return entry;
}

void Endpoint::expect_no_entries(Where where) {
  tx.expect_empty(where);
  rx.expect_empty(where);
}

Poster open_on(const Domain& domain, const Queue& queue, std::uint64_t directions) {
  Poster poster;
  expect_ok(fi_endpoint(domain.domain, domain.info.get(), poster.ep.out(), nullptr));
  expect_ok(fi_ep_bind(poster.ep, queue.cq.fid(), directions));
  expect_ok(fi_ep_bind(poster.ep, domain.av.fid(), 0));
  expect_ok(fi_enable(poster.ep));
  return poster;
}

void introduce(Endpoint& one, Endpoint& other) {
  one.meet(other.name());
  other.meet(one.name());
}

void transfer(Endpoint& from, Endpoint& to, std::size_t size, Where where) {
  constexpr std::uint64_t reserved_tag = 0x7a7a7a7a7a7a;
  const Buffer message = payload(size);
  from.send(message, {.tag = reserved_tag, .flags = FI_COMPLETION | FI_TRANSMIT_COMPLETE}, where);
  to.expect_message(message, {.tag = reserved_tag, .flags = FI_COMPLETION}, where);
  from.tx.done(message.data(), where);
}

}  // namespace api
