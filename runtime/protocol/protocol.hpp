#pragma once

#include <functional>
#include <memory>
#include <unordered_set>
#include <vector>

#include "runtime/counters.hpp"
#include "runtime/protocol/matching.hpp"
#include "runtime/protocol/peer.hpp"
#include "runtime/server.hpp"

namespace minimpi {

// Matching, eager and rendezvous transfer, and flow control, for every transport. It does no I/O:
// frames leave through a Link and arrive through on_frame. docs/protocol.md tells the whole story.
//
// The code that takes arriving frames never writes. It queues replies, which flush() sends.
class Protocol final : private CompletionHandler {
 public:
  // `open_link` gives the link to a rank, when it is first needed.
  Protocol(const CreditBudget& credits, std::function<Link&(Rank)> open_link,
           std::function<void(Rank)> on_death);
  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;
  ~Protocol();

  Peer& peer(Rank rank) {
    Peer* known = find_peer(rank);
    return known != nullptr ? *known : add_peer(rank);
  }

  // Sending (sending.cpp).
  static bool try_send(Peer& peer, const Envelope& envelope, const Payload& payload,
                       SendMode mode) {
    const std::size_t size = payload.size();
    if (peer.has_backlog() || mode == SendMode::synchronous) return false;
    if (mode == SendMode::request) [[unlikely]] {
      return peer.fate == Fault::none &&
             peer.link->try_write(Frame::of(FrameKind::request, envelope, size), payload, true);
    }
    if (!may_go_eagerly(peer, size) ||
        !peer.link->try_write(Frame::of(FrameKind::eager, envelope, size), payload,
                              mode == SendMode::urgent)) {
      return false;
    }
    peer.credit -= credit_for(size);
    return true;
  }
  static bool may_go_eagerly(const Peer& peer, std::size_t size) {
    return size <= peer.link->eager_limit && credit_for(size) <= peer.credit;
  }
  static bool lacks_credit(const Peer& peer, std::size_t size) {
    return size <= peer.link->eager_limit && !may_go_eagerly(peer, size);
  }
  void send(Operation& send);
  // Writes what the links will take. Returns whether any of it moved.
  bool flush() { return !backlog_.empty() && flush_backlog(); }

  // Receiving (receiving.cpp).
  void recv(Operation& receive) {
    if (is_revoked(receive.envelope.context)) return finish(receive, Fault::revoked);
    Message* message = unexpected_.find(receive.envelope);
    if (message == nullptr && !is_gone(receive.peer)) {
      receive.stage = Operation::Stage::posted;
      posted_.append(receive);
    } else {
      recv_now(receive, message);
    }
  }
  Message* probe(const Envelope& pattern) { return unexpected_.find(pattern); }
  void claim(Message& message);
  void recv_claimed(Operation& receive, Message& message);
  // Reads a long message from the memory of a sender that has not acted on its CTS. `drain` must
  // deliver every frame that the peer has written so far. Returns whether a receive moved.
  bool read_from_busy_sender(Peer& from, const std::function<void()>& drain);

  // Served requests (serving.cpp).
  void set_server(ContextId context, Server* server);
  // Hands the requests that have arrived to their servers. Returns whether there were any.
  bool serve_requests() { return !requests_.empty() && drain_requests(); }

  // What transports call (arrivals.cpp). A body comes in pieces that are multiples of
  // kPieceGranule, except the last; the first may be empty if the body is longer than that.
  // If there is no memory to keep the frame, this throws, and may be called with it again.
  void on_frame(Peer& peer, const Frame& frame, ConstBytes piece);
  void on_body(Peer& peer, ConstBytes piece);
  // Where the next bytes of the body belong, if that is plain memory. Then any number may be put
  // there and reported with on_body_placed.
  static Bytes body_destination(const Peer& peer);
  void on_body_placed(Peer& peer, std::size_t size);
  // Whether a receive is waiting for more frames. If none is, reading on would only make copies.
  bool expecting(const Peer& peer) const {
    return !posted_.empty() || peer.incoming.missing != 0 || !peer.cleared.empty();
  }

  // Unusual endings (endings.cpp).
  void cancel(Operation& operation);
  void withdraw(Operation& operation);
  // The peer will send and receive nothing more.
  void on_gone(Peer& peer, Fault fate);
  bool is_gone(Rank rank) const { return any_gone_ && fate_of(rank) != Fault::none; }
  Fault fate_of(Rank rank) const;
  bool went_silent(Rank rank) const {
    return fate_of(rank) == Fault::peer_died && peers_[rank]->went_silent;
  }
  // Whether nothing is under way with that rank.
  bool is_idle(Rank rank) const;
  // Drops all that is known of an idle rank, its messages too. Its number may then be used again.
  void forget(Rank rank);
  // One step of shutting down: refuses what was never received. True once nothing is under way.
  bool wind_down();
  void allow_exit(Rank rank, bool allowed) {
    reply(peer(rank), Frame::about(FrameKind::may_exit, allowed ? 1 : 0));
  }
  void say_goodbye(Rank rank) { reply(peer(rank), Frame::about(FrameKind::goodbye, 0)); }

  // Revoked contexts (revoking.cpp).
  void revoke(ContextId context);
  bool is_revoked(ContextId context) const {
    return !revoked_.empty() && revoked_.contains(context);
  }

  // Tells the handlers of the operations that have finished. Returns whether there were any.
  bool notify_handlers() { return !ready_.empty() && drain_ready(); }

  // Whether a frame from a peer could give this rank something to do.
  bool has_work() {
    return !posted_.empty() || !backlog_.empty() || !ready_.empty() || servers_needing_help_ != 0 ||
           first_in_transfer() != nullptr;
  }
  // Whether a send has returned whose message is still here.
  bool has_copied_sends() const { return !copied_sends_.empty(); }
  // What this rank is waiting for.
  const List<Operation>& posted() const { return posted_.queue(); }
  const List<Peer, InBacklog>& backlog() const { return backlog_; }
  Peer* first_in_transfer() { return in_transfer_.empty() ? nullptr : next_in_transfer(nullptr); }
  Peer* next_in_transfer(const Peer* previous);

  // For diagnosis and tracing.
  Counters counters;
  std::size_t posted_length() const { return posted_.size(); }
  std::size_t unexpected_length() const { return unexpected_.size(); }
  const List<Message>& unexpected() const { return unexpected_.queue(); }
  // Receives that no message has matched, and sends that no receive has.
  std::vector<const Operation*> unmatched_operations() const;
  void observe_arrivals(std::function<void(Rank, const Frame&)> observer) {
    observer_ = std::move(observer);
  }

 private:
  // Stands in for a send that has returned although its message has not left.
  struct CopiedSend : Operation, Hook<CopiedSend> {
    std::unique_ptr<std::byte[]> storage;
  };

  Peer* find_peer(Rank rank) const {
    const auto index = static_cast<std::size_t>(rank);
    return index < peers_.size() ? peers_[index].get() : nullptr;
  }
  Peer& add_peer(Rank rank);
  void note_transfer(Peer& peer) {
    if (!peer.Hook<InTransfer>::linked()) in_transfer_.push_back(peer);
  }
  bool drain_ready();
  void finish(Operation& operation, Fault fault) {
    operation.fault = fault;
    if (operation.handler == nullptr) {
      operation.stage = Operation::Stage::done;
    } else {
      operation.stage = Operation::Stage::ready;
      ready_.push_back(operation);
    }
  }

  void enter_backlog(Peer& peer);
  void reply(Peer& peer, const Frame& frame);
  bool flush_backlog();
  bool flush(Peer& peer);
  bool choose_frame(Peer& peer);
  void open_send(Peer& peer, Operation& send);
  Operation& copy_if_short_of_credit(Peer& peer, Operation& send);
  void on_done(Operation& copied_send) override;
  void on_written(Peer& peer);
  void on_cts(Peer& peer, Ticket ticket);
  void on_close(Peer& peer, Ticket ticket, Fault outcome);

  void recv_now(Operation& receive, Message* message);
  static void bind(Operation& receive, Rank peer, const Envelope& envelope);
  void answer_rts(Peer& peer, Ticket ticket, Operation& receive, const RtsBody& rts);
  void join_arriving(Peer& peer, Operation& receive);
  void hand_over(Message& message, Operation& receive);
  void finish_receive(Operation& receive, std::size_t message_size);
  void settle_eager(Peer& peer, std::size_t size, Ticket ticket, Fault outcome);
  Message& new_message(Peer& peer, const Frame& frame, std::size_t size, Ticket ticket);
  void recycle(Message& message);

  void on_request(Peer& peer, const Frame& frame, ConstBytes piece);
  bool drain_requests();

  void on_eager(Peer& peer, const Frame& frame, ConstBytes piece);
  void on_control_frame(Peer& peer, const Frame& frame, ConstBytes body);
  void on_rts(Peer& peer, const Frame& frame, ConstBytes body);
  void on_data(Peer& peer, const Frame& frame, ConstBytes piece);
  void begin_body(Peer& peer, const IncomingFrame& incoming, ConstBytes piece);
  void on_body_complete(Peer& peer);

  void withdraw_transfer(Peer& other, Operation& operation, bool is_receive);
  static void release_send(Peer& peer, Operation& send);
  static void release_receive(Peer& peer, const Operation& receive);
  void refuse(Message& message, Fault outcome);
  void on_retract(Peer& peer, Ticket ticket);
  void on_abandon(Peer& peer, Ticket ticket, Fault outcome);
  void end_sends(Peer& peer);
  void end_receives(Peer& peer);

  std::vector<std::unique_ptr<Peer>> peers_;  // by rank; it grows as they are met
  CreditBudget credits_;
  std::function<Link&(Rank)> open_link_;
  std::function<void(Rank)> on_death_;
  std::function<void(Rank, const Frame&)> observer_;
  bool any_gone_ = false;
  std::unordered_set<ContextId> revoked_;

  PostedReceives posted_;
  List<Peer, InBacklog> backlog_;
  List<Peer, InTransfer> in_transfer_;  // also some whose transfers have ended since
  List<Operation> ready_;
  List<Message> requests_;  // whole, and not served yet
  std::unordered_map<ContextId, Server*> servers_;
  int servers_needing_help_ = 0;

  UnexpectedMessages unexpected_;
  List<Message> claimed_;
  List<Message> arriving_requests_;
  List<CopiedSend> copied_sends_;
  Pool long_bodies_{16 << 20};
  std::vector<std::unique_ptr<Message>> spare_messages_;
};

}  // namespace minimpi
