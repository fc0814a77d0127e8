// When an operation completes, and whether it writes an entry: fi_endpoint(3) and fi_cq(3).

#include <algorithm>

#include "api/support/pair.h"

namespace api {
namespace {

// How a call learns whether an entry is wanted.
enum class Style { default_flags, own_flags, inject };

struct Arguments {
  const Poster& poster;
  MutableBytes word;
  Remote remote;
  std::uint64_t flags;

  void* local() const { return word.data(); }
  fid_ep* ep() const { return poster.ep; }
  fi_addr_t to() const { return poster.peer; }
};

struct Call {
  const char* name;
  Style style;
  ssize_t (*post)(const Arguments&);
};

constexpr std::array calls{
    Call{"fi_send", Style::default_flags,
         [](const Arguments& x) {
           return fi_send(x.ep(), x.local(), 8, nullptr, x.to(), x.local());
         }},
    Call{"fi_tsend", Style::default_flags,
         [](const Arguments& x) {
           return fi_tsend(x.ep(), x.local(), 8, nullptr, x.to(), 1, x.local());
         }},
    Call{"fi_senddata", Style::default_flags,
         [](const Arguments& x) {
           return fi_senddata(x.ep(), x.local(), 8, nullptr, 1, x.to(), x.local());
         }},
    Call{"fi_write", Style::default_flags,
         [](const Arguments& x) {
           return fi_write(x.ep(), x.local(), 8, nullptr, x.to(), x.remote.address, x.remote.key,
                           x.local());
         }},
    Call{"fi_read", Style::default_flags,
         [](const Arguments& x) {
           return fi_read(x.ep(), x.local(), 8, nullptr, x.to(), x.remote.address, x.remote.key,
                          x.local());
         }},
    Call{"fi_atomic", Style::default_flags,
         [](const Arguments& x) {
           return fi_atomic(x.ep(), x.local(), 1, nullptr, x.to(), x.remote.address, x.remote.key,
                            FI_UINT64, FI_SUM, x.local());
         }},
    Call{"fi_fetch_atomic", Style::default_flags,
         [](const Arguments& x) {
           return fi_fetch_atomic(x.ep(), nullptr, 1, nullptr, x.local(), nullptr, x.to(),
                                  x.remote.address, x.remote.key, FI_UINT64, FI_ATOMIC_READ,
                                  x.local());
         }},
    Call{"fi_sendmsg", Style::own_flags,
         [](const Arguments& x) { return x.poster.try_send(x.word, {.flags = x.flags}); }},
    Call{"fi_sendmsg with FI_INJECT", Style::own_flags,
         [](const Arguments& x) {
           return x.poster.try_send(x.word, {.flags = x.flags | FI_INJECT});
         }},
    Call{
        "fi_tsendmsg", Style::own_flags,
        [](const Arguments& x) { return x.poster.try_send(x.word, {.tag = 1, .flags = x.flags}); }},
    Call{"fi_writemsg", Style::own_flags,
         [](const Arguments& x) {
           return x.poster.try_write(x.word, x.remote, {.flags = x.flags});
         }},
    Call{
        "fi_readmsg", Style::own_flags,
        [](const Arguments& x) { return x.poster.try_read(x.word, x.remote, {.flags = x.flags}); }},
    Call{"fi_atomicmsg", Style::own_flags,
         [](const Arguments& x) -> ssize_t {
           x.poster.increment(x.remote, {.flags = x.flags, .context = x.local()});
           return 0;
         }},
    Call{"fi_inject", Style::inject,
         [](const Arguments& x) { return fi_inject(x.ep(), x.local(), 8, x.to()); }},
    Call{"fi_tinject", Style::inject,
         [](const Arguments& x) { return fi_tinject(x.ep(), x.local(), 8, x.to(), 1); }},
    Call{"fi_inject_write", Style::inject,
         [](const Arguments& x) {
           return fi_inject_write(x.ep(), x.local(), 8, x.to(), x.remote.address, x.remote.key);
         }},
    Call{"fi_inject_atomic", Style::inject,
         [](const Arguments& x) {
           return fi_inject_atomic(x.ep(), x.local(), 1, x.to(), x.remote.address, x.remote.key,
                                   FI_UINT64, FI_SUM);
         }},
};

struct Mix {
  std::uint64_t binding;
  std::uint64_t default_flags;
  std::uint64_t own_flags;

  Options options() const {
    return {.adjust_hints =
                [flags = default_flags](fi_info& hints) {
                  hints.tx_attr->op_flags = hints.rx_attr->op_flags = flags;
                },
            .cq_binding = binding,
            .enable = false};
  }

  bool writes_entry(Style style) const {
    if (style == Style::inject) return false;
    return binding == 0 || (style == Style::own_flags ? own_flags : default_flags) != 0;
  }
};

// Its counter shows when an operation has ended, entry or not.
struct Counted : Domain {
  explicit Counted(const Mix& mix)
      : Domain(Side::a, mix.options()), counter(domain), a(*this, mix.options()) {
    a.bind(counter, FI_SEND | FI_RECV | FI_READ | FI_WRITE);
    a.enable();
    introduce(a, b);
  }

  void expect_end(const void* context, bool with_entry) {
    counter.reaches(++ended);
    progress();
    if (with_entry) (a.tx.entries.empty() ? a.rx : a.tx).done(context);
    a.expect_no_entries();
  }

  Counter counter;
  Endpoint a;
  Node b{Side::b};
  std::uint64_t ended = 0;
};

void with_each_mix(void (*body)(Counted&, const Mix&)) {
  for (const std::uint64_t binding : {0ULL, FI_SELECTIVE_COMPLETION}) {
    for (const std::uint64_t default_flags : {0ULL, FI_COMPLETION}) {
      for (const std::uint64_t own_flags : {0ULL, FI_COMPLETION}) {
        const Note note("binding " + show(binding) + ", op_flags " + show(default_flags) +
                        " and flags " + show(own_flags));
        const Mix mix{binding, default_flags, own_flags};
        Counted net(mix);
        body(net, mix);
      }
    }
  }
}

API_CASE(completion, every_mix_of_flags_on_transmit) {
  with_each_mix([](Counted& net, const Mix& mix) {
    const Region region(net.b, blank(8));
    for (const Call& call : calls) {
      const Note note(call.name);
      Buffer word = blank(8);
      post([&] { return call.post({net.a, word, region.at(), mix.own_flags}); });
      net.expect_end(word.data(), mix.writes_entry(call.style));
    }
  });
}

API_CASE(completion, every_mix_of_flags_on_receive) {
  with_each_mix([](Counted& net, const Mix& mix) {
    Buffer room = blank(8);
    void* context = room.data();
    const auto check = [&](ssize_t result, const With& kind, Style style) {
      expect_ok(result);
      const Buffer message = payload(8);
      net.b.inject(message, kind);
      net.expect_end(context, mix.writes_entry(style));
      expect_same(room, message);
    };
    check(fi_recv(net.a.ep, context, 8, nullptr, FI_ADDR_UNSPEC, context), {},
          Style::default_flags);
    check(fi_trecv(net.a.ep, context, 8, nullptr, FI_ADDR_UNSPEC, 1, 0, context), {.tag = 1},
          Style::default_flags);
    check(net.a.try_receive(room, {.flags = mix.own_flags}), {}, Style::own_flags);
    check(net.a.try_receive(room, {.tag = 1, .flags = mix.own_flags}), {.tag = 1},
          Style::own_flags);
  });
}

API_CASE(completion, errors_are_never_suppressed) {
  with_each_mix([](Counted& net, const Mix& mix) {
    Buffer room = blank(8);
    const Remote nowhere{0, 1};
    net.a.read(room, nowhere, {.flags = mix.own_flags});
    net.a.tx.failed(room.data(), FI_ENOKEY);
    // An operation without a context of its own reports the endpoint's.
    post([&] { return fi_inject_write(net.a.ep, room.data(), 8, net.a.peer, 0, nowhere.key); });
    net.a.tx.failed(&net.a, FI_ENOKEY);
    net.a.receive(room, {.flags = mix.own_flags});
    net.b.inject(payload(9));
    net.a.rx.failed(room.data(), FI_ETRUNC);
    net.counter.reaches(0, 3);
  });
}

API_CASE(completion, every_level_and_size) {
  Pair pair;
  for (const std::uint64_t level :
       {FI_INJECT_COMPLETE, FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE, FI_MATCH_COMPLETE}) {
    for (const std::size_t size : typical_sizes) {
      const Note note("level " + show(level) + " and size " + show(size));
      const Buffer message = payload(size);
      Buffer source = message;
      Buffer room = blank(size);
      pair.b.receive(room, {.tag = 1});
      pair.a.send(source, {.tag = 1, .flags = level});
      pair.a.tx.done(source.data());
      std::ranges::fill(source, 0);
      if (level == FI_DELIVERY_COMPLETE) expect_same(room, message);
      pair.b.received(room, message);
    }
  }
  pair.expect_quiet();
}

API_CASE(completion, match_waits_for_the_receive) {
  with_each_type([](Pair& pair) {
    for (const std::size_t size : {0UL, 8UL, 3000UL, 40000UL, rendezvous_size}) {
      const Note note("size", size);
      const Buffer message = payload(size);
      pair.a.send(message, {.tag = 1, .flags = FI_MATCH_COMPLETE, .context = &pair});
      pair.b.await_arrival({.tag = 1});
      pair.expect_quiet();
      pair.b.expect_message(message, {.tag = 1});
      pair.a.tx.done(&pair);
    }
  });
}

// The peer starts late, as the processes of a job do.
API_CASE_NEEDING(own_network, completion, only_the_inject_level_needs_no_answer) {
  Node a;
  a.meet(Node(Side::b, {.service = "5000"}).name());
  const std::array messages{payload(100), payload(100), payload(100), payload(100)};
  a.send(messages[0]);
  a.send(messages[1], {.flags = FI_INJECT_COMPLETE});
  a.send(messages[2], {.flags = FI_TRANSMIT_COMPLETE});
  a.send(messages[3], {.flags = FI_DELIVERY_COMPLETE});
  a.tx.done(messages[0].data());
  a.tx.done(messages[1].data());
  idle(30ms);
  a.tx.expect_empty();

  Node late(Side::b, {.service = "5000"});
  for (const Buffer& message : messages) late.expect_message(message);
  a.tx.drain(2);
}

}  // namespace
}  // namespace api
