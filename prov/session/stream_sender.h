#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "recovery/receive_window.h"
#include "recovery/stream_acks.h"
#include "session/path_set.h"
#include "session/send_stream.h"

namespace rdl {

// The sending half of a busy session: decides which bytes go next, within the peer's receive window
// and what a path allows.
class StreamSender {
 public:
  // Datagrams for one send call. All but the last are full.
  struct Batch {
    std::span<PacketRun> runs;
    std::size_t bytes = 0;
    std::uint8_t last_flags = 0;
  };

  StreamSender(TransportContext& transport, LastingState& state, PathSet& paths);

  SendStream& stream() { return stream_; }
  const SendStream& stream() const { return stream_; }
  StreamAcks& acks() { return acks_; }

  Offset acked() const { return acks_.acked(); }
  std::size_t unsent() const { return sendable_end() - state_.sent; }
  bool has_bytes_to_send() const { return unsent() > 0 || !acks_.lost().empty(); }
  bool awaits_ack() const { return acked() < state_.sent; }
  bool awaits_prompt_ack() const { return stream_.prompt_end() > acked(); }
  // Not while all that is missing waits here to be resent, since silence then means nothing.
  bool awaits_answer() const {
    return awaits_ack() && (acks_.lost().empty() || paths_.in_flight() > 0);
  }
  // More than one batch is under way or waits.
  bool has_bulk() const;
  // So many send to the peer that it, and no path, sets the rate.
  bool is_in_crowd() const { return peer_window_.senders() > 1; }

  // `wants_window` and `patient`, for the batch that was planned last on that path.
  std::uint8_t window_flags(const BusyPath& path) const;
  // Silence for this long, while an answer is awaited, calls for a probe.
  Duration probe_period(const BusyPath& path) const;
  Duration probe_period() const;

  std::size_t overhead(const BusyPath& path) const {
    return state_.agreement.overhead() + (path.adds_checksums ? checksum_size : 0);
  }
  // Stream bytes in a full datagram.
  std::size_t stride(const BusyPath& path) const;

  // What fits into `most` datagrams, resends first. A batch is valid until the next plan.
  Batch plan(BusyPath& path, std::size_t stride, std::size_t most);
  // All that is unacknowledged, if a probe of that stride on the first path should carry it.
  // Otherwise empty.
  Batch plan_probe(std::size_t stride);
  // For bytes that are about to enter the stream. Empty unless plan() would send them now, alone,
  // on the first path.
  std::optional<PacketRun> plan_ahead(std::size_t size);
  void on_sent(BusyPath& path, const PacketRun& run);

  // No byte from there on is ever sent or resent.
  void stop_at(Offset end);
  bool has_stopped() const { return acked() >= stop_; }

  // `ranges` is the body of an ack datagram. True if the peer has heard something new.
  bool on_header(const Header& header, Bytes ranges, Reception reception);
  // Finds losses, and gives each path its share of the peer's window.
  void start_service();
  Time next_deadline() const;

 private:
  bool wants_window() const { return paths_.in_flight() + unsent() > peer_window_.initial() / 2; }
  bool shares_peer() const { return peer_window_.is_shared() && !paths_.has_several(); }
  // Each answer costs both ends a system call. Only on a congested or long path are they worth it.
  bool is_patient(const BusyPath& path) const {
    return wants_window() && !path.recovery.pacer().is_pacing();
  }
  static bool has_open_request(const BusyPath& path) {
    return path.batches.last_request > path.recovery.largest_acked();
  }
  Offset sendable_end() const { return std::clamp(stop_, state_.sent, stream_.end()); }
  std::size_t largest_stride(const BusyPath& path) const;
  std::size_t flight_limit(const BusyPath& path) const;

  // The three limits on what may leave now.
  std::size_t free_window(const BusyPath& path, std::size_t stride) const;
  Offset span_end() const { return acked() + state_.agreement.peer.span; }
  bool pacer_allows(const BusyPath& path) const {
    return transport_.now() >= path.recovery.pacer().release_time();
  }

  std::size_t turn(const BusyPath& path) const;
  std::size_t quantum(const BusyPath& path, std::size_t stride) const;
  std::size_t window_step(const BusyPath& path) const;
  std::size_t allowance(BusyPath& path, std::size_t stride, std::size_t batch_size);
  std::uint8_t request_for(BusyPath& path, const Batch& batch, std::size_t stride);
  void on_path_acked(BusyPath& path, const Header& header, bool has_ranges, Reception reception);
  void adapt(BusyPath& path, const AckResult& result);

  TransportContext& transport_;
  LastingState& state_;
  PathSet& paths_;
  SendStream stream_;
  StreamAcks acks_;
  PeerWindow peer_window_;
  Offset stop_{std::numeric_limits<std::uint64_t>::max()};
  std::vector<PacketRun> plan_;
};

}  // namespace rdl
