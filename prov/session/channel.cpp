#include "session/channel.h"

#include <algorithm>

namespace rdl {
namespace {

constexpr Duration busy_link_pause = 20us;

}  // namespace

void Binding::learn_path_limits(DatagramSender& link) {
  PathLimits limits = link.path_limits(route.peer);
  limits.largest = std::min<std::size_t>(limits.largest, path.peer.largest_datagram);
  path.size.set_limits(limits);
}

Header Channel::next_header(DatagramType type, std::uint8_t flags) const {
  Header header{.type = type, .flags = flags, .session = binding_.remote};
  header.offset = binding_.path.sent;
  inbound.describe(header);
  return header;
}

MutableBytes Channel::stage(std::size_t segment) {
  const MutableBytes staged = environment_.link.stage(segment);
  if (staged.empty()) retry_at_ = environment_.now + busy_link_pause;
  return staged;
}

// A serial is spent even if the link then refuses the datagram, so no nonce is used twice.
void Channel::finish(Header& header, MutableBytes datagram) {
  header.serial = binding_.path.last_sent += 1;
  header.encode(datagram);
  if (binding_.keys) binding_.keys->seal(datagram, header.serial);
}

// Gives the number of datagrams that left.
std::size_t Channel::send(std::size_t length, std::size_t segment) {
  const SendOutcome outcome = environment_.link.send(binding_.route, length, segment);
  if (outcome.too_big) {
    binding_.learn_path_limits(environment_.link);
    const std::size_t refused = std::min(length, segment);
    if (binding_.path.size.current() >= refused) binding_.path.size.on_too_big(refused / 2);
  }
  if (outcome.bytes < length) retry_at_ = environment_.now + busy_link_pause;
  const std::size_t datagrams = (outcome.bytes + segment - 1) / segment;
  ++environment_.statistics.send_calls;
  environment_.statistics.datagrams_sent += datagrams;
  return datagrams;
}

bool Channel::send_batch() {
  const Path& path = binding_.path;
  if (outbound.unsent() + path.overhead > path.size.current()) probe_size();
  const std::size_t stride = outbound.stride();
  const MutableBytes staged = stage(stride + path.overhead);
  if (staged.empty()) return false;
  const Outbound::Batch batch = outbound.plan(stride, staged.size() / (stride + path.overhead));
  return !batch.runs.empty() && send_runs(batch, staged, stride);
}

bool Channel::send_runs(const Outbound::Batch& batch, MutableBytes staged, std::size_t stride) {
  const std::size_t overhead = binding_.path.overhead;
  Header header = next_header(DatagramType::data, outbound.wants_room() ? Header::wants_room : 0);
  std::size_t length = 0;
  for (Run& run : batch.runs) {
    run.first = binding_.path.last_sent + 1;
    run.sent = environment_.now;
    for (header.offset = run.bytes.begin; header.offset < run.bytes.end; header.offset += stride) {
      const Range part{header.offset, std::min(header.offset + stride, run.bytes.end)};
      if (part.end == batch.runs.back().bytes.end) header.flags |= batch.last_flags;
      const MutableBytes datagram = staged.subspan(length, part.size() + overhead);
      outbound.stream().gather(part, run.kind == Run::Kind::fresh, &datagram[header_size]);
      finish(header, datagram);
      length += datagram.size();
    }
  }

  std::size_t left = send(length, stride + overhead);
  if (left > 0) inbound.on_header_sent(false);
  for (Run run : batch.runs) {
    const std::size_t datagrams = run.datagrams();
    run.bytes.end = std::min(run.bytes.end, run.bytes.begin + left * stride);
    if (left > 0) outbound.on_sent(run);
    if (left < datagrams) return false;
    left -= datagrams;
  }
  return true;
}

// Bytes save a round trip if a lone message was lost. With more in flight, silence mostly means
// that the peer is descheduled, and they would only fill its socket.
void Channel::send_probe(bool may_resend) {
  ++environment_.statistics.probes_sent;
  const std::size_t stride = std::min(outbound.stride(), 9 * kibibyte);
  may_resend &= outbound.suits_probe();
  if (!may_resend || !outbound.awaits_ack() || binding_.path.sent - outbound.acked() > stride) {
    send_ack(Header::ack_now);
    return;
  }
  const MutableBytes staged = stage(stride + binding_.path.overhead);
  if (!staged.empty()) send_runs(outbound.plan_probe(stride), staged, stride);
}

void Channel::send_ack(std::uint8_t flags) {
  const std::size_t overhead = binding_.path.overhead;
  // Ranges stay within a size that no black hole swallows unnoticed: only data finds those.
  const std::size_t most = smallest_datagram_limit;
  const MutableBytes staged = stage(most);
  if (staged.empty()) return;
  const std::size_t length =
      overhead + inbound.write_ranges(staged.subspan(header_size, most - overhead));
  Header header = next_header(DatagramType::ack, flags);
  finish(header, staged.first(length));
  if (send(length, most) == 0) return;
  inbound.on_header_sent(true);
  ++environment_.statistics.acks_sent;
}

void Channel::send_plain(Header header, std::size_t padding) {
  const std::size_t length = binding_.path.overhead + padding;
  const MutableBytes staged = stage(length);
  if (staged.empty()) return;
  std::ranges::fill(staged.subspan(header_size, padding), std::byte{0});
  finish(header, staged.first(length));
  send(length, length);
}

void Channel::probe_size() {
  Path& path = binding_.path;
  if (const auto size = path.size.take_probe(environment_.now, path.round_trip.probe_period())) {
    send_plain(next_header(DatagramType::size_probe, 0), *size - path.overhead);
  }
}

void Channel::send_size_answer(std::size_t size) {
  Header header = next_header(DatagramType::size_answer, 0);
  header.offset = {size};
  send_plain(header, 0);
}

void Channel::send_close() { send_plain(next_header(DatagramType::close, 0), 0); }

}  // namespace rdl
