#pragma once

#include <memory>

#include "ops/record_dispatcher.h"

namespace rdl {

struct PeerReport;

// The operations on one session. It drives the session, and gives its parts their turns on the
// stream. Methods that give a Status other than `ok` ask the caller to end the session with it.
class Peer {
 public:
  Peer(TransportContext& transport, const Route& route, Pools& pools, std::uint32_t backlog_limit,
       EndpointCallbacks& callbacks);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { leave_account(); }

  static Peer& of(Session& session);
  Session& session() { return session_; }
  const Session& session() const { return session_; }
  const EndpointCallbacks& callbacks() const { return *binding_.callbacks; }
  // An accepted connection moves from its listener to its own endpoint.
  void move_to(EndpointCallbacks& callbacks) noexcept;
  // Null for FI_EP_RDM.
  Connection* connection() const { return binding_.connection.get(); }
  PeerStatistics statistics() const;
  PeerReport report() const;
  bool has_waits() const {
    return (work_ && !work_->send_queue.empty()) || receiver_.has_messages() ||
           !binding_.is_established();
  }
  bool has_work() const { return idle_probe_period() > Duration::zero(); }

  [[nodiscard]] Posted post(const Request& request);
  // The same, and sends it before any bookkeeping. False, with nothing changed, unless it is a
  // short message that starts a burst and can leave now.
  [[nodiscard]] bool post_ahead(const Request& request, std::uint64_t burst);
  // Whether what was just posted may wait, to share a datagram with what follows it. `burst`
  // changes whenever a run of posts has ended.
  bool gathers(const Request& request, std::uint64_t burst);
  bool cancel(const CompletionSink& sink, void* context) noexcept;
  bool serves(const CompletionSink& sink) const { return work_ && work_->send_queue.serves(sink); }
  // The next post first checks that the peer is still the same process.
  void forget() { stale_ = true; }
  // Closes the session once nothing is owed to the peer.
  void leave() noexcept;
  // Leaves through `callbacks`, and never touches the application's memory again.
  void on_exit(EndpointCallbacks& callbacks) noexcept;
  // The peer takes no more from this process's memory without being sent it.
  void revoke_references() const noexcept;
  // Copies what frames in flight still need of a region that is closing.
  void unpin(Region& region) noexcept;

  [[nodiscard]] Status on_datagram(IncomingDatagram& datagram);
  // Null until both streams have moved to shared memory.
  LocalPath* local_path() const {
    return writer_.move && writer_.move->is_complete ? &*writer_.move->path : nullptr;
  }
  // As post(), through that path. False, with nothing changed, unless it is a short message that
  // can go now. It calls for no service.
  [[nodiscard]] bool post_unframed(const Request& request);
  // Once that path has news.
  [[nodiscard]] Status poll_local_path();
  void on_hang_up() noexcept;
  // Runs timers, sends what can go, and sets the next timer.
  [[nodiscard]] Status service();
  // Ends all operations, except those that wait for a new session. True if there are such.
  [[nodiscard]] bool on_end(Status cause) noexcept;

 private:
  // What only a busy peer needs.
  struct Work {
    explicit Work(Peer& peer)
        : send_queue(peer.writer_, peer.credit_, peer.backlog_limit_),
          responder(peer.writer_),
          dispatcher(peer.binding_, peer.writer_, peer.receiver_, send_queue, responder) {}

    SendQueue send_queue;
    Responder responder;
    RecordDispatcher dispatcher;
    unsigned turn = 0;
    std::size_t turn_bytes = 0;
    std::uint64_t burst = 0;
    std::size_t gathered = 0;
    bool parted = false;
    bool needs_service = false;  // A record has come that is more than a whole message.
  };
  enum class Source : std::uint8_t { network, ring };
  // Which record of a move to shared memory may come next.
  enum class MoveStep : std::uint8_t {
    unstarted,
    host_due,
    offer_due,
    joined_due,
    moved_due,
    none_due
  };

  Work& work();
  void join_account(EndpointCallbacks& callbacks) noexcept;
  void leave_account() noexcept;
  bool takes_posts() const { return binding_.is_established() && !binding_.is_closing(); }
  void adopt_features();
  [[nodiscard]] bool read(Bytes bytes, Source source);
  template <typename Visitor>
  void for_each_frame(Visitor visit);
  void collect_acks() noexcept;
  void retire(Frame& done, Status status) noexcept;
  bool write_record();
  bool write_turn(unsigned turn);
  void close_if_done();
  Duration idle_probe_period() const;
  void report_loss() noexcept;

  void start_move();
  [[nodiscard]] bool on_move_record(const Record& record);
  void on_host(const Record& record);
  void on_offer(const Record& record);
  void on_joined();
  [[nodiscard]] bool open_local_path(std::unique_ptr<LocalChannel> channel, LocalPath::Role role);
  void move_stream();
  void collect_local_acks() noexcept;
  [[nodiscard]] Status check_hang_up(const LocalPath& path);
  [[nodiscard]] Status serve_local_path();
  void end_local_path(Status cause) noexcept;

  Session session_;
  // The small members fill its padding, since every idle peer has them.
  [[no_unique_address]] PeerBinding binding_;
  bool stale_ = false;
  bool loss_reported_ = false;
  MoveStep move_step_ = MoveStep::unstarted;
  std::uint32_t backlog_limit_;
  RecordWriter writer_;
  MessageReceiver receiver_;
  SendCredit credit_;
  std::unique_ptr<Work> work_;
};

}  // namespace rdl
