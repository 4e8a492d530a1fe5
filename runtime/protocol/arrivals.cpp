// The receiver's side, as transports see it: frames and their bodies come in.
#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/protocol/protocol.hpp"

namespace minimpi {
namespace {

// Adds the next piece to a receive, and drops what does not fit.
void deliver(Operation& receive, ConstBytes piece) {
  const std::size_t capacity = receive.payload.size();
  if (receive.moved < capacity && !piece.empty()) {
    receive.payload.write(receive.moved,
                          piece.first(std::min(piece.size(), capacity - receive.moved)));
  }
  receive.moved += piece.size();
}

}  // namespace

void Protocol::on_frame(Peer& peer, const Frame& frame, ConstBytes piece) {
  if (peer.fate != Fault::none) return;
  if (observer_) [[unlikely]] {
    observer_(peer.rank, frame);
  }
  if (frame.kind == FrameKind::eager || frame.kind == FrameKind::eager_sync) [[likely]] {
    return on_eager(peer, frame, piece);
  }
  if (frame.kind == FrameKind::data) return on_data(peer, frame, piece);
  if (frame.kind == FrameKind::request) return on_request(peer, frame, piece);
  try {
    on_control_frame(peer, frame, piece);
  } catch (const std::bad_alloc&) {
    on_gone(peer, Fault::out_of_memory);  // the frame is half taken, so the two sides disagree
  }
}

inline void Protocol::on_eager(Peer& peer, const Frame& frame, ConstBytes piece) {
  const std::size_t credit_held = peer.credit_held + credit_for(frame.size);
  if (credit_held > peer.its_window) return on_gone(peer, Fault::protocol);
  const Ticket ticket = frame.kind == FrameKind::eager_sync ? peer.tickets_seen + 1 : 0;
  Operation* receive = posted_.take(frame.envelope);
  // Nothing will receive a message of a revoked context. One with a ticket is its sender's to end.
  const bool keep = receive == nullptr && (ticket != 0 || !is_revoked(frame.envelope.context));
  Message* message = keep ? &new_message(peer, frame, frame.size, ticket) : nullptr;
  // Only now, since making the message may have thrown.
  peer.credit_held = credit_held;
  if (ticket != 0) peer.tickets_seen = ticket;
  counters.count_arrival(frame.size, receive != nullptr);

  if (receive == nullptr) {
    if (keep) unexpected_.append(*message);
    return begin_body(peer, {frame, frame.size, ticket, nullptr, message}, piece);
  }
  bind(*receive, peer.rank, frame.envelope);
  if (piece.size() < frame.size) {
    return begin_body(peer, {frame, frame.size, ticket, receive, nullptr}, piece);
  }
  deliver(*receive, piece);
  finish_receive(*receive, frame.size);
  settle_eager(peer, frame.size, ticket, Fault::none);
}

void Protocol::on_control_frame(Peer& peer, const Frame& frame, ConstBytes body) {
  const std::size_t body_size = frame.kind == FrameKind::rts ? sizeof(RtsBody) : 0;
  if (frame.size != body_size) return on_gone(peer, Fault::protocol);
  switch (frame.kind) {
    case FrameKind::rts:
      return on_rts(peer, frame, body);
    case FrameKind::retract:
      return on_retract(peer, frame.ticket());
    case FrameKind::abandon:
      return on_abandon(peer, frame.ticket(), frame.outcome());
    case FrameKind::cts:
      return on_cts(peer, frame.ticket());
    case FrameKind::close:
      return on_close(peer, frame.ticket(), frame.outcome());
    case FrameKind::grant:
      peer.our_window += frame.credit();
      [[fallthrough]];
    case FrameKind::credit:
      peer.credit += frame.credit();
      return;
    case FrameKind::may_exit:
      peer.may_exit = frame.ticket() != 0;
      return;
    case FrameKind::goodbye:
      return on_gone(peer, Fault::peer_left);
    default:
      return on_gone(peer, Fault::protocol);
  }
}

void Protocol::on_rts(Peer& peer, const Frame& frame, ConstBytes body) {
  RtsBody rts;
  std::memcpy(&rts, body.data(), sizeof rts);
  const Ticket ticket = ++peer.tickets_seen;
  // A message this short was out of credit. Once may be an all-to-all; twice is a neighbour.
  if (rts.size <= peer.link->eager_limit && std::exchange(peer.ran_short, true)) {
    const std::size_t more = credits_.widen(peer.its_window, rts.size);
    peer.its_window += more;
    if (more != 0) reply(peer, Frame::about(FrameKind::grant, more));
  }
  Operation* receive = posted_.take(frame.envelope);
  counters.count_arrival(rts.size, receive != nullptr);
  if (receive != nullptr) {
    bind(*receive, peer.rank, frame.envelope);
    answer_rts(peer, ticket, *receive, rts);
  } else if (is_revoked(frame.envelope.context)) {
    reply(peer, Frame::about(FrameKind::close, ticket, Fault::revoked));
  } else {
    Message& message = new_message(peer, frame, rts.size, ticket);
    message.rts = rts;
    unexpected_.append(message);
  }
}

void Protocol::on_data(Peer& peer, const Frame& frame, ConstBytes piece) {
  // An unknown ticket is that of a receive which was withdrawn, or has read the rest itself.
  Operation* receive = nullptr;
  if (const auto entry = peer.cleared.find(frame.ticket()); entry != peer.cleared.end()) {
    receive = entry->second.receive;
    const std::size_t expected = std::min(kMaxFrameBody, entry->second.rts.size - receive->moved);
    if (frame.size != expected) return on_gone(peer, Fault::protocol);
  }
  begin_body(peer, {frame, frame.size, frame.ticket(), receive, nullptr}, piece);
}

void Protocol::begin_body(Peer& peer, const IncomingFrame& incoming, ConstBytes piece) {
  peer.incoming = incoming;
  if (piece.size() < incoming.missing) note_transfer(peer);
  on_body(peer, piece);
}

void Protocol::on_body(Peer& peer, ConstBytes piece) {
  IncomingFrame& in = peer.incoming;
  if (in.message != nullptr) {
    copy_bytes(in.message->data() + (in.frame.size - in.missing), piece.data(), piece.size());
  } else if (in.receive != nullptr) {
    deliver(*in.receive, piece);
  }
  in.missing -= piece.size();
  if (in.missing == 0) on_body_complete(peer);
}

Bytes Protocol::body_destination(const Peer& peer) {
  const IncomingFrame& in = peer.incoming;
  if (in.message != nullptr) return {in.message->data() + (in.frame.size - in.missing), in.missing};
  if (in.receive == nullptr) return {};
  const Payload& payload = in.receive->payload;
  if (!payload.contiguous() || in.receive->moved + in.missing > payload.size()) return {};
  return {payload.data() + in.receive->moved, in.missing};
}

void Protocol::on_body_placed(Peer& peer, std::size_t size) {
  IncomingFrame& in = peer.incoming;
  if (in.message == nullptr) in.receive->moved += size;
  in.missing -= size;
  if (in.missing == 0) on_body_complete(peer);
}

void Protocol::on_body_complete(Peer& peer) {
  IncomingFrame& in = peer.incoming;
  Operation* receive = std::exchange(in.receive, nullptr);
  if (Message* message = std::exchange(in.message, nullptr)) {
    if (receive != nullptr) return hand_over(*message, *receive);
    if (message->kind != FrameKind::request) return;
    List<Message>::remove(*message);
    requests_.push_back(*message);
  } else if (in.frame.kind != FrameKind::data) {
    if (receive != nullptr) finish_receive(*receive, in.frame.size);
    settle_eager(peer, in.frame.size, in.ticket, Fault::none);
  } else if (receive != nullptr) {
    const auto entry = peer.cleared.find(in.ticket);
    if (receive->moved < entry->second.rts.size) return;
    peer.cleared.erase(entry);
    finish_receive(*receive, receive->moved);
  }
}

void Protocol::finish_receive(Operation& receive, std::size_t message_size) {
  receive.bytes = std::min(message_size, receive.payload.size());
  finish(receive, receive.bytes < message_size ? Fault::truncated : Fault::none);
}

// An eager message is out of our hands: frees its credit, and answers it if its sender waits.
void Protocol::settle_eager(Peer& peer, std::size_t size, Ticket ticket, Fault outcome) {
  if (ticket != 0) reply(peer, Frame::about(FrameKind::close, ticket, outcome));
  peer.credit_freed += credit_for(size);
  if (peer.credit_freed < peer.its_window / 4) return;
  peer.credit_held -= peer.credit_freed;
  reply(peer, Frame::about(FrameKind::credit, std::exchange(peer.credit_freed, 0)));
}

}  // namespace minimpi
