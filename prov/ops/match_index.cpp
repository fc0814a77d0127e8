#include "ops/match_index.h"

#include <algorithm>

namespace rdl {
namespace {

// Walking this far is cheaper than keeping an index.
constexpr std::size_t short_search = 8;

}  // namespace

void PostedIndex::enter(Receive& receive) {
  const Shape shape = Shape::of(receive.request.pattern);
  auto use = std::ranges::find(shapes_, shape, &ShapeUse::shape);
  if (use == shapes_.end()) use = shapes_.insert(use, {shape});
  ++use->receives;
  receive.sequence = ++sequence_;
  index_.insert(receive, shape.hash(seed_, receive.request.pattern));
}

void PostedIndex::remove(Receive& receive) noexcept {
  if (!List<Receive, Receive>::holds(receive)) return;
  if (unindexed_ == &receive) unindexed_ = order_.after(receive);
  List<Receive, Receive>::remove(receive);
  --size_;
  if (receive.sequence == 0) return;
  index_.erase(receive);
  const auto use = std::ranges::find(shapes_, Shape::of(receive.request.pattern), &ShapeUse::shape);
  if (--use->receives > 0) return;
  *use = shapes_.back();
  shapes_.pop_back();
}

Receive* PostedIndex::search(std::uint64_t tag, const Address& source) {
  for (; unindexed_; unindexed_ = order_.after(*unindexed_)) enter(*unindexed_);
  const auto accepts = [&](const Receive& receive) {
    return receive.request.pattern.accepts(tag, source);
  };
  Receive* best = nullptr;
  for (const ShapeUse& use : shapes_) {
    Receive* found = index_.find(use.shape.hash(seed_, tag, &source), accepts);
    if (found && (!best || found->sequence < best->sequence)) best = found;
  }
  return best;
}

void WaitingIndex::enter(Message& message, std::size_t lane) noexcept {
  MessageKey& key = message.keys[lane];
  key.message = &message;
  index_.erase(key);
  index_.insert(key, lanes_[lane].shape.hash(seed_, message.tag, &message.source));
}

void WaitingIndex::add(Message& message) noexcept {
  order_.push_back(message);
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    if (lanes_[lane].last_use != 0) enter(message, lane);
  }
}

void WaitingIndex::remove(Message& message) noexcept {
  List<Message, Message>::remove(message);
  for (MessageKey& key : message.keys) index_.erase(key);
  if (order_.empty()) lanes_ = {};
}

std::size_t WaitingIndex::open_lane(Shape shape) noexcept {
  const auto lane = static_cast<std::size_t>(std::ranges::min_element(lanes_, {}, &Lane::last_use) -
                                             lanes_.begin());
  lanes_[lane].shape = shape;
  for (Message& message : order_) enter(message, lane);
  return lane;
}

Message* WaitingIndex::find(const Pattern& pattern) noexcept {
  if (order_.empty()) return nullptr;
  const Shape shape = Shape::of(pattern);
  std::size_t lane = 0;
  while (lane < lanes_.size() && (lanes_[lane].last_use == 0 || lanes_[lane].shape != shape))
    ++lane;
  if (lane == lanes_.size()) {
    Message* message = order_.front();
    for (std::size_t i = 0; message && i < short_search; ++i, message = order_.after(*message)) {
      if (message->matches(pattern)) return message;
    }
    if (!message) return nullptr;
    lane = open_lane(shape);
  }
  lanes_[lane].last_use = ++uses_;
  const MessageKey* key = index_.find(shape.hash(seed_, pattern), [&](const MessageKey& candidate) {
    return &candidate == &candidate.message->keys[lane] && candidate.message->matches(pattern);
  });
  return key ? key->message : nullptr;
}

}  // namespace rdl
