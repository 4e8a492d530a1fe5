// The sender's side. A send goes one of three ways:
//
//   eager        eager ->                           done when written
//   synchronous  eager_sync ->  <- close            done when matched
//   rendezvous   rts ->  <- cts  data... ->         when it is long, or credit has run out
#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/protocol/protocol.hpp"

namespace minimpi {

void Protocol::send(Operation& send) {
  if (is_revoked(send.envelope.context)) return finish(send, Fault::revoked);
  if (send.mode != SendMode::request) counters.count_send(send.payload.size());
  Peer& to = peer(send.peer);
  send.stage = Operation::Stage::queued;
  send.ticket = 0;
  send.cancelling = false;
  to.queued.push_back(send);
  if (to.fate != Fault::none) return end_sends(to);
  // With a backlog the link is full, and asking it again for each send would only slow the peer.
  if (to.has_backlog()) return;
  enter_backlog(to);
  flush(to);
}

void Protocol::enter_backlog(Peer& peer) {
  if (!peer.has_backlog()) backlog_.push_back(peer);
}

void Protocol::reply(Peer& peer, const Frame& frame) {
  if (peer.fate != Fault::none) return;
  try {
    peer.replies.push_back(frame);
  } catch (const std::bad_alloc&) {
    peer.has_lost_frame = true;  // our caller may be halfway through a frame, so flush() acts on it
  }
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
  OutgoingFrame& out = peer.outgoing;
  bool moved = false;
  while (true) {
    bool has_frame = out.active;
    try {
      if (!has_frame) has_frame = choose_frame(peer);
    } catch (const std::bad_alloc&) {
      peer.has_lost_frame = true;
    }
    if (peer.has_lost_frame) [[unlikely]] {
      on_gone(peer, Fault::out_of_memory);
      return true;
    }
    if (!has_frame) break;
    const std::size_t before = out.cursor;
    if (!peer.link->write(out.frame, out.body, out.cursor)) return moved || out.cursor != before;
    on_written(peer);
    moved = true;
  }
  List<Peer, InBacklog>::remove(peer);
  return moved;
}

// Makes the most urgent frame the outgoing one. False if there is none.
bool Protocol::choose_frame(Peer& peer) {
  OutgoingFrame& out = peer.outgoing;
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
  OutgoingFrame& out = peer.outgoing;
  out.send = &send;
  out.frame.envelope = send.envelope;
  out.body = send.payload;
  if (send.mode == SendMode::request) {
    out.frame.kind = FrameKind::request;
    return;
  }
  if (may_go_eagerly(peer, send.payload.size())) {
    peer.credit -= credit_for(send.payload.size());
    out.frame.kind = send.mode == SendMode::synchronous ? FrameKind::eager_sync : FrameKind::eager;
    if (out.frame.kind == FrameKind::eager) return;
  } else {
    out.send = &copy_if_short_of_credit(peer, send);
    const Payload& payload = out.send->payload;
    const std::uint64_t address =
        payload.contiguous() ? peer.link->address_for_peer({payload.data(), payload.size()}) : 0;
    out.rts = {payload.size(), address, send.signature};
    ++counters.rendezvous_sends;
    out.frame.kind = FrameKind::rts;
    out.body = {&out.rts, sizeof out.rts};
  }
  out.send->ticket = ++peer.tickets_issued;
  peer.unanswered.emplace(out.send->ticket, out.send);
  note_transfer(peer);
}

// Returns the send that goes on: this one, or a copy if only the size of the job keeps it from
// going eagerly.
Operation& Protocol::copy_if_short_of_credit(Peer& peer, Operation& send) {
  const std::size_t size = send.payload.size();
  if (send.mode == SendMode::synchronous || size > peer.link->eager_limit) return send;
  if (!credits_.take_room_for_copy(peer.our_window, peer.copied, size)) return send;
  std::unique_ptr<CopiedSend> copied;
  try {
    copied = std::make_unique<CopiedSend>();
    copied->storage = std::make_unique_for_overwrite<std::byte[]>(size);
  } catch (const std::bad_alloc&) {
    credits_.free_room_of_copy(size);
    return send;
  }
  peer.copied += credit_for(size);
  copied->payload = {copied->storage.get(), size};
  copy(send.payload, copied->payload);
  copied->envelope = send.envelope;
  copied->peer = send.peer;
  copied->stage = Operation::Stage::queued;
  copied->handler = this;
  copied_sends_.push_back(*copied);
  finish(send, Fault::none);
  return *copied.release();
}

void Protocol::on_done(Operation& copied_send) {
  const std::unique_ptr<CopiedSend> copied(static_cast<CopiedSend*>(&copied_send));
  List<CopiedSend>::remove(*copied);
  credits_.free_room_of_copy(copied->payload.size());
  peer(copied->peer).copied -= credit_for(copied->payload.size());
}

void Protocol::on_written(Peer& peer) {
  OutgoingFrame& out = peer.outgoing;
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
      std::atomic_thread_fence(std::memory_order_seq_cst);  // see read_from_busy_sender
      return finish(*send, Fault::none);
    default:
      if (send->stage == Operation::Stage::queued) send->stage = Operation::Stage::announced;
  }
}

void Protocol::on_cts(Peer& peer, Ticket ticket) {
  const auto entry = peer.unanswered.find(ticket);
  if (entry == peer.unanswered.end()) return;  // withdrawn meanwhile
  Operation& send = *entry->second;
  if (send.stage != Operation::Stage::announced) return on_gone(peer, Fault::protocol);
  send.stage = Operation::Stage::sending;
  peer.streaming.push_back(send);
  enter_backlog(peer);
}

void Protocol::on_close(Peer& peer, Ticket ticket, Fault outcome) {
  if (outcome > Fault::peer_left && outcome != Fault::revoked)
    return on_gone(peer, Fault::protocol);
  const auto entry = peer.unanswered.find(ticket);
  if (entry == peer.unanswered.end()) return;
  Operation& send = *entry->second;
  release_send(peer, send);
  finish(send, send.cancelling && outcome == Fault::peer_left ? Fault::cancelled : outcome);
}

}  // namespace minimpi
