// The receiver's side, as its caller sees it: joining a receive to a message.
#include <algorithm>
#include <utility>

#include "runtime/protocol/protocol.hpp"

namespace minimpi {

void Protocol::recv_now(Operation& receive, Message* message) {
  if (message == nullptr) return finish(receive, fate_of(receive.peer));
  claim(*message);
  recv_claimed(receive, *message);
}

void Protocol::claim(Message& message) {
  unexpected_.remove(message);
  message.claimed = true;
  claimed_.push_back(message);
}

void Protocol::recv_claimed(Operation& receive, Message& message) {
  Peer& from = peer(message.peer);
  bind(receive, from.rank, message.envelope);
  if (message.fault != Fault::none) {
    finish(receive, message.fault);
    recycle(message);
  } else if (message.kind == FrameKind::rts) {
    answer_rts(from, message.ticket, receive, message.rts);
    recycle(message);
  } else if (from.incoming.message == &message) {
    join_arriving(from, receive);
  } else {
    hand_over(message, receive);
  }
  if (from.has_backlog()) flush(from);
}

void Protocol::bind(Operation& receive, Rank peer, const Envelope& envelope) {
  receive.stage = Operation::Stage::receiving;
  receive.peer = peer;
  receive.envelope = envelope;
  receive.ticket = 0;
}

void Protocol::answer_rts(Peer& peer, Ticket ticket, Operation& receive, const RtsBody& rts) {
  receive.signature = rts.signature;
  const Payload& payload = receive.payload;
  if (payload.contiguous() && peer.link->prefers_remote_read(rts.address) &&
      peer.link->read_remote(rts.address, {payload.data(), std::min(rts.size, payload.size())})) {
    finish_receive(receive, rts.size);
    return reply(peer, Frame::about(FrameKind::close, ticket));
  }
  try {
    peer.cleared.emplace(ticket, ClearedReceive{&receive, rts});
  } catch (const std::bad_alloc&) {
    finish(receive, Fault::out_of_memory);
    return reply(peer, Frame::about(FrameKind::close, ticket, Fault::withdrawn));
  }
  receive.ticket = ticket;
  note_transfer(peer);
  reply(peer, Frame::about(FrameKind::cts, ticket));
}

// The rest of a message that has begun to arrive goes straight to its receive, if that is plain
// memory. A layout needs whole granules, so it gets the message once that is complete.
void Protocol::join_arriving(Peer& peer, Operation& receive) {
  IncomingFrame& in = peer.incoming;
  in.receive = &receive;
  if (!receive.payload.contiguous() || receive.payload.size() < in.frame.size) return;
  receive.moved = in.frame.size - in.missing;
  receive.payload.write(0, {in.message->data(), receive.moved});
  recycle(*std::exchange(in.message, nullptr));
}

// Gives a whole eager message, which was unexpected, to its receive.
void Protocol::hand_over(Message& message, Operation& receive) {
  const std::size_t fitting = std::min(message.size, receive.payload.size());
  if (fitting != 0) receive.payload.write(0, {message.data(), fitting});
  finish_receive(receive, message.size);
  settle_eager(peer(message.peer), message.size, message.ticket, Fault::none);
  recycle(message);
}

// The caller puts it into a list. If memory is short, this throws and changes nothing.
Message& Protocol::new_message(Peer& peer, const Frame& frame, std::size_t size, Ticket ticket) {
  constexpr std::size_t kMostSpares = 4096;
  if (spare_messages_.empty()) {
    spare_messages_.reserve(kMostSpares);
    spare_messages_.push_back(std::make_unique<Message>());
  }
  Message& message = *spare_messages_.back();
  if (frame.kind != FrameKind::rts && size > message.small.size()) {
    if (size < Message::kShortestPooled) {
      message.medium = std::make_unique_for_overwrite<std::byte[]>(size);
    } else {
      message.pooled = take_bytes(long_bodies_, size);
    }
  }
  std::unique_ptr<Message> owned = std::move(spare_messages_.back());
  spare_messages_.pop_back();
  if (ticket != 0) peer.unexpected.emplace(ticket, &message);
  message.envelope = frame.envelope;
  message.size = size;
  message.kind = frame.kind;
  message.peer = peer.rank;
  message.fault = Fault::none;
  message.claimed = false;
  message.ticket = ticket;
  return *owned.release();
}

// Takes a claimed message, or a request.
void Protocol::recycle(Message& message) {
  List<Message>::remove(message);
  if (message.ticket != 0) peer(message.peer).unexpected.erase(message.ticket);
  std::unique_ptr<Message> owned(&message);
  owned->medium.reset();
  owned->pooled.reset();
  // Growing the list could throw, so it is given its room where messages are made.
  if (spare_messages_.size() < spare_messages_.capacity())
    spare_messages_.push_back(std::move(owned));
}

bool Protocol::read_from_busy_sender(Peer& from, const std::function<void()>& drain) {
  for (auto& [key, cleared] : from.cleared) {
    Operation& receive = *cleared.receive;
    const std::uint64_t address = std::exchange(cleared.rts.address, 0);  // one try each
    const std::size_t fitting = std::min(cleared.rts.size, receive.payload.size());
    if (address == 0 || !receive.payload.contiguous() || receive.moved >= fitting) continue;
    const Bytes rest{receive.payload.data() + receive.moved, fitting - receive.moved};
    if (!from.link->read_remote(address + receive.moved, rest)) continue;

    // What we read is good only if the send was still pending when we finished. If it was not, its
    // last frames were written before its buffer changed, and they set the bytes right.
    const Ticket ticket = key;
    const std::size_t size = cleared.rts.size;
    drain();
    if (from.cleared.contains(ticket)) {
      release_receive(from, receive);
      finish_receive(receive, size);
      reply(from, Frame::about(FrameKind::close, ticket));
    }
    return true;
  }
  return false;
}

}  // namespace minimpi
