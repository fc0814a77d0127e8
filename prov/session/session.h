#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "recovery/close_timer.h"
#include "recovery/icmp_check.h"
#include "recovery/pto_timer.h"
#include "session/path_report.h"
#include "session/rebinding_check.h"
#include "session/stream_input.h"

namespace rdl {

// What earlier sessions have shown of the address that a session opens to.
enum class Acquaintance : std::uint8_t { never_heard, heard, just_unreachable };

// Two reliable byte streams between this endpoint and one peer, from opening to closing. It never
// calls its owner, who asks it for what has arrived and what was acknowledged. Methods that give a
// Status other than `ok` ask the caller to end the session with it.
class Session {
 public:
  enum class State : std::uint8_t {
    opening,
    accepted,  // Bound to a remote id, but the peer has not yet shown that it knows this one.
    open,
    closing,
  };

  Session(TransportContext& transport, const Route& route);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { transport_.scheduler().cancel_timer(links_); }

  static Session& of(SessionLinks& links);
  SessionLinks& links() { return links_; }
  TransportContext& transport() const { return transport_; }
  State state() const { return state_; }
  SessionId id() const { return SessionId{links_.HashHook<ByIdTag>::hash}; }
  const Agreement& agreement() const { return lasting_.agreement; }
  const Route& route() const { return lasting_.addresses.route(); }
  const Address& address() const { return route().peer; }
  bool has_failed() const { return failure_ != Status::ok; }
  PeerStatistics statistics() const;
  std::vector<PathReport> report_paths() const;

  // For the table and the handshaker.

  // Starts afresh, once the table has given it a new id. No stream byte is under way.
  void begin(Acquaintance acquaintance) noexcept;
  void on_end() noexcept { state_ = State::closing; }
  // Whether the process that was inserted under this address has ever been heard.
  bool has_heard_peer() const { return has_heard_peer_; }
  void forget_peer() { has_heard_peer_ = false; }
  void on_cookie(std::uint64_t cookie, const Arrival& arrival);
  [[nodiscard]] Status on_open(const Handshake& open, const Arrival& arrival);
  [[nodiscard]] Status on_accept(const Handshake& accept, const Arrival& arrival);
  // A later service gives Status::unreachable if that proves true.
  void on_port_unreachable() noexcept;
  void on_too_big(std::size_t largest);
  void send_reset();
  void send_query() { send_handshake(HandshakeType::query); }
  // To another address. A session that cannot takes datagrams only from its peer's.
  bool can_follow_peer() const { return agreement().features.has(Feature::multipath); }
  bool is_from_peer(const Arrival& arrival) const {
    return !arrival.has_route || lasting_.path.answers_from_elsewhere ||
           arrival.route.peer == address();
  }
  void on_query(const Arrival& arrival);
  // As in RebindingCheck. False for a cookie that was not asked for.
  bool on_late_cookie(std::uint64_t cookie);
  bool suspects_rebinding() const;

  // For the owner: receiving.

  [[nodiscard]] Status on_datagram(IncomingDatagram& datagram);
  // For a datagram that was left with stream bytes.
  StreamInput input(const IncomingDatagram& datagram) {
    return {datagram, transport_, lasting_, streams()};
  }
  bool peer_has_exited() const { return busy() && busy()->receiver.peer_has_exited(); }
  // Through shared memory, so that it need not be probed.
  void on_heard_locally() { on_peer_heard(); }
  void apply_deferred_ack();
  // Whether a deferred acknowledgement is all that calls for a service.
  bool can_put_off_service() const;
  // The oldest frame, if it is acknowledged. At the session's end, a deferred acknowledgement
  // counts, and then every frame.
  Frame* pop_acked_frame() {
    return busy() ? streams().sender.stream().pop(busy()->sender.acked()) : nullptr;
  }
  Frame* pop_frame_at_end(bool& acked);

  // For the owner: sending, once the session is open.

  SendStream& stream() { return streams().sender.stream(); }
  // Null while the session is idle.
  const List<Frame, Frame>* frames() const {
    return busy() ? &busy()->sender.stream().frames() : nullptr;
  }
  // Sends a record in one datagram before it is in the stream, if nothing else waits. The caller
  // must then push these very bytes and call on_caught_up(), or else fail().
  std::optional<PacketRun> send_ahead(const EarlyRecord& record);
  void on_caught_up(const PacketRun& run);
  // The program has exited, and the stream holds filler from `first` on. A peer that cannot be told
  // so gets only what comes before.
  void on_exit(std::optional<Offset> first_filler);
  bool is_cut_short() const { return busy() && busy()->sender.has_stopped(); }

  // For the owner: one service is start_service(), then records and batches in turn while the
  // session is open, then finish_service().

  [[nodiscard]] Status start_service();
  bool wants_records() const;
  // False if nothing more can go now.
  bool send_batch();
  // `idle_probe_period` is zero if the owner awaits nothing from the peer.
  [[nodiscard]] Status finish_service(Duration idle_probe_period);
  // Nothing is in flight or awaited, and its memory is freed.
  bool is_idle() const { return !activity_; }

  // These take effect at the next flush. All but schedule() ask for that flush.

  void schedule() noexcept { transport_.scheduler().schedule(links_); }
  void wake() noexcept { transport_.scheduler().wake(links_); }
  void fail(Status cause) noexcept;
  // Tells the peer what has arrived, and then ends in Status::canceled. Unless the peer
  // `awaits_ack` for operations of its own, that does not wait for an answer.
  void close(bool awaits_ack) noexcept;
  // Asks whether the peer is still the one that opened the session, and ends the session if not.
  void verify() noexcept;
  bool is_verifying() const { return verification_ != Verification::none; }

 private:
  // What a session gives up when it rests, so that an idle peer costs little.
  struct Activity {
    Activity(Time now, SessionId id, SessionLinks& links)
        : pto(static_cast<std::uint8_t>(id)), room_waiter(links), last_busy(now) {
      pto.on_answer(now);
    }

    std::optional<Streams> streams;
    PtoTimer pto;
    IcmpCheck icmp_check;
    RebindingCheck rebinding_check;
    RoomWaiter room_waiter;
    Offset sent_at_last_wait;  // For room.
    std::optional<CloseTimer> close_timer;
    std::uint64_t cookie = 0;
    std::unique_ptr<KeyExchange> key_exchange;  // Erased once the session is open.
    PacketNumber verified_by;  // The first whose acknowledgement proves that the peer is the same.
    PacketNumber newest_control;
    Time last_busy;
  };
  enum class Verification : std::uint8_t { none, wanted, asking, asked };

  Activity& activity() { return activity_ ? *activity_ : make_activity(); }
  Streams& streams() { return busy() ? *activity_->streams : make_streams(); }
  const Streams* busy() const {
    return activity_ && activity_->streams ? &*activity_->streams : nullptr;
  }
  Activity& make_activity();
  Streams& make_streams();
  const Path& first_path() const { return busy() ? busy()->paths.first().path : lasting_.path; }
  PathManager& path_manager();
  bool needs_path_manager() const;

  // Null unless `features` has one.
  const KeyExchange* key_exchange(Features features);
  void send_handshake(HandshakeType type) { send_handshake(type, first_path().ends); }
  void send_handshake(HandshakeType type, PathEnds ends);
  void learn_route(const Arrival& arrival);
  [[nodiscard]] bool bind(const Handshake& handshake, const Arrival& arrival);
  void on_peer_heard() { activity().pto.on_answer(transport_.now()); }
  void on_confirmed();
  std::optional<DropReason> admit(IncomingDatagram& datagram);
  void on_path_control(const IncomingDatagram& datagram);
  void check_source(const Arrival& arrival, bool insists);
  void apply_ack(const Header& header, Bytes ranges, Reception reception);

  [[nodiscard]] Status count_probe(Duration period);
  [[nodiscard]] Status check_icmp();
  [[nodiscard]] Status probe_peer(Duration period);
  void look_for_peer();
  [[nodiscard]] Status serve_handshake();
  [[nodiscard]] Status serve_open(Duration idle_probe_period);
  [[nodiscard]] Status serve_close();
  void await_room_if_blocked();
  void close_unused_peer_socket();
  void rest_if_quiet();

  SessionLinks links_;
  TransportContext& transport_;
  LastingState lasting_;
  std::unique_ptr<Activity> activity_;
  State state_ = State::opening;
  Status failure_ = Status::ok;
  Verification verification_ = Verification::none;
  bool handshake_is_due_ = true;
  bool has_heard_peer_ = false;
  bool icmp_is_unchecked_ = false;
  bool peer_awaits_ack_ = false;  // At the close.
};

}  // namespace rdl
