// The sender's side. A send goes one of three ways:
//
//   eager        eager ->                           done when written
//   synchronous  eager_sync ->  <- close            done when matched
//   rendezvous   offer ->  <- accept  data... ->    when it is long, or credit has run out
#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/protocol/protocol.hpp"

namespace minimpi {

void Protocol::send(Operation& send) {
  Peer& to = peer(send.peer);
  send.stage = Operation::Stage::queued;
  send.ticket = 0;
  send.cancelling = false;
  to.queued.push_back(send);
  if (to.fate != Fault::none) return end_sends(to);
  // With a backlog the link is full, and asking it again for each send would only slow the peer.
  if (to.linked()) return;
  enter_backlog(to);
  flush(to);
}

void Protocol::enter_backlog(Peer& peer) {
  if (!peer.linked()) backlog_.push_back(peer);
}

void Protocol::reply(Peer& peer, const Frame& frame) {
  if (peer.fate != Fault::none) return;
  peer.replies.push_back(frame);
  enter_backlog(peer);
}

bool Protocol::flush_backlog() {
  bool moved = false;
  for (Peer* peer = backlog_.first(); peer != nullptr;) {
    Peer* next = backlog_.after(*peer);
    moved |= flush(*peer);
    peer = next;
  }
  return moved;
}

bool Protocol::flush(Peer& peer) {
  Outgoing& out = peer.outgoing;
  bool moved = false;
  while (out.active || choose_frame(peer)) {
    const std::size_t before = out.cursor;
    if (!peer.link->write(out.frame, out.body, out.cursor)) return moved || out.cursor != before;
    on_written(peer);
    moved = true;
  }
  List<Peer>::remove(peer);
  return moved;
}

// Makes the most urgent frame the outgoing one. False if there is none.
bool Protocol::choose_frame(Peer& peer) {
  Outgoing& out = peer.outgoing;
  if (peer.replies_written < peer.replies.size()) {
    out.frame = peer.replies[peer.replies_written++];
    out.body = {};
    if (peer.replies_written == peer.replies.size()) {
      peer.replies.clear();
      peer.replies_written = 0;
    }
  } else if (Operation* opening = peer.queued.pop_front()) {
    open_send(peer, *opening);
  } else if (Operation* send = peer.streaming.pop_front()) {
    out.send = send;
    out.frame = Frame::about(FrameKind::data, send->ticket);
    out.body = send->payload.slice(send->moved,
                                   std::min(kMaxFrameBody, send->payload.size() - send->moved));
  } else {
    return false;
  }
  out.frame.size = static_cast<std::uint32_t>(out.body.size());
  out.cursor = 0;
  out.active = true;
  return true;
}

void Protocol::open_send(Peer& peer, Operation& send) {
  Outgoing& out = peer.outgoing;
  const Payload& payload = send.payload;
  out.send = &send;
  out.frame.envelope = send.envelope;
  if (send.mode == SendMode::request) {
    out.frame.kind = FrameKind::request;
    out.body = payload;
    return;
  }
  if (may_go_eagerly(peer, payload.size())) {
    peer.credit -= credit_for(payload.size());
    out.frame.kind = send.mode == SendMode::synchronous ? FrameKind::eager_sync : FrameKind::eager;
    out.body = payload;
  } else {
    const bool readable = peer.link->shows_addresses && payload.contiguous();
    out.offer = {payload.size(), readable ? reinterpret_cast<std::uintptr_t>(payload.data()) : 0,
                 send.signature};
    out.frame.kind = FrameKind::rts;
    out.body = {&out.offer, sizeof out.offer};
  }
  if (out.frame.kind != FrameKind::eager) {
    send.ticket = ++peer.tickets_issued;
    peer.unanswered.emplace(send.ticket, &send);
  }
}

void Protocol::on_written(Peer& peer) {
  Outgoing& out = peer.outgoing;
  out.active = false;
  out.copy.reset();
  Operation* send = std::exchange(out.send, nullptr);
  if (send == nullptr) return;
  switch (out.frame.kind) {
    case FrameKind::eager:
    case FrameKind::request:
      return finish(*send, Fault::none);
    case FrameKind::data:
      send->moved += out.frame.size;
      if (send->moved < send->payload.size()) return peer.streaming.push_front(*send);
      peer.unanswered.erase(send->ticket);
      std::atomic_thread_fence(std::memory_order_seq_cst);  // see fetch_stalled
      return finish(*send, Fault::none);
    default:
      if (send->stage == Operation::Stage::queued) send->stage = Operation::Stage::announced;
  }
}

void Protocol::on_accept(Peer& peer, Ticket ticket) {
  const auto entry = peer.unanswered.find(ticket);
  if (entry == peer.unanswered.end()) return;  // withdrawn meanwhile
  Operation& send = *entry->second;
  if (send.stage != Operation::Stage::announced) return on_gone(peer, Fault::protocol);
  send.stage = Operation::Stage::sending;
  peer.streaming.push_back(send);
  enter_backlog(peer);
}

void Protocol::on_close(Peer& peer, Ticket ticket, Fault outcome) {
  if (outcome > Fault::peer_left) return on_gone(peer, Fault::protocol);
  const auto entry = peer.unanswered.find(ticket);
  if (entry == peer.unanswered.end()) return;
  Operation& send = *entry->second;
  release_send(peer, send);
  finish(send, send.cancelling && outcome == Fault::peer_left ? Fault::cancelled : outcome);
}

}  // namespace minimpi
