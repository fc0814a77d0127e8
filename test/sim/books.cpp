#include "sim/books.h"

#include <cinttypes>
#include <cstdio>

#include "sim/check.h"
#include "wire/codec.h"

namespace rdl::sim {

Bytes pattern(std::uint64_t number, std::size_t size) {
  constexpr std::size_t starts = 65521;
  static const std::vector<std::byte> noise = [] {
    std::vector<std::byte> bytes(largest_transfer + starts);
    Random random(1);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.next());
    return bytes;
  }();
  return Bytes(noise).subspan(number * 257 % starts, size);
}

bool same_bytes(Bytes a, Bytes b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

std::uint64_t times_applied(const Entry& entry) {
  Reader cells(entry.target);
  const std::uint64_t first = cells.get<8>();
  for (std::size_t i = 1; i < entry.target.size() / 8; ++i) {
    require(cells.get<8>() == first, "an atomic changes all of its elements or none");
  }
  return first;
}

Entry& Books::open(NodeId from, NodeId to, const Order& order) {
  return entries_.emplace_back(
      Entry{.number = entries_.size(), .from = from, .to = to, .order = order});
}

Entry& Books::at(std::uint64_t number) {
  require(number < entries_.size(), "whatever arrives was sent");
  return entries_[number];
}

void Books::check_order(const Entry& entry, Lane lane, std::uint64_t rank) {
  auto& ranks = ranks_[{entry.from, entry.to, lane}];
  const auto place = ranks.emplace(entry.number, rank).first;
  require(place == ranks.begin() || std::prev(place)->second < rank, "nothing overtakes");
  require(std::next(place) == ranks.end() || std::next(place)->second > rank, "nothing overtakes");
}

void Books::audit() const {
  require(pending == 0, "every operation ends");
  for (const Entry& entry : entries_) {
    if (tracing) std::printf("auditing operation %" PRIu64 "\n", entry.number);
    if (entry.is_atomic()) require(times_applied(entry) <= 1, "no atomic is applied twice");
    if (!entry.is_send() || !entry.succeeded() || entry.may_be_discarded) continue;
    require(entry.received || (entry.ended_at_once && entry.may_be_lost),
            "a send that succeeded has arrived, or its loss was reported");
  }
}

}  // namespace rdl::sim
