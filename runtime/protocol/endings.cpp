// Operations that end some other way than by a transfer: cancelled, withdrawn, or their peer gone.
#include <utility>

#include "runtime/protocol/protocol.hpp"

namespace minimpi {
namespace {

Message* find_ticket(const List<Message>& messages, Rank peer, Ticket ticket) {
  Message* message = messages.first();
  while (message != nullptr && (message->peer != peer || message->ticket != ticket)) {
    message = messages.after(*message);
  }
  return message;
}

// Calls `visit` on each member, which may leave the list meanwhile.
template <class T, class Visit>
void for_each_member(const List<T>& list, Visit visit) {
  for (T* member = list.first(); member != nullptr;) {
    visit(*std::exchange(member, list.after(*member)));
  }
}

}  // namespace

void Protocol::cancel(Operation& operation) {
  using Stage = Operation::Stage;
  if (operation.stage == Stage::done || operation.stage == Stage::ready) {
    // It never met the peer that left, so it is as good as still pending.
    if (operation.fault == Fault::peer_left) operation.fault = Fault::cancelled;
  } else if (operation.stage == Stage::posted) {
    posted_.remove(operation);
    finish(operation, Fault::cancelled);
  } else if (operation.stage == Stage::queued || operation.stage == Stage::announced) {
    Peer& to = peer(operation.peer);
    operation.cancelling = true;
    if (operation.ticket != 0) {
      reply(to, Frame::about(FrameKind::retract, operation.ticket));
      flush(to);
    } else if (to.outgoing.send != &operation) {
      List<Operation>::remove(operation);
      finish(operation, Fault::cancelled);
    }
  }
}

void Protocol::withdraw(Operation& operation) {
  using Stage = Operation::Stage;
  const Stage stage = std::exchange(operation.stage, Stage::done);
  if (stage == Stage::done) return;
  if (stage == Stage::ready) return List<Operation>::remove(operation);
  operation.fault = Fault::cancelled;
  if (stage == Stage::posted) return posted_.remove(operation);

  Peer& other = peer(operation.peer);
  const Ticket ticket = operation.ticket;
  if (stage == Stage::receiving) {
    if (other.incoming.receive == &operation && other.incoming.message != nullptr) {
      recycle(*std::exchange(other.incoming.message, nullptr));
    }
    release_receive(other, operation);
    if (ticket != 0) reply(other, Frame::about(FrameKind::close, ticket, Fault::withdrawn));
  } else {
    release_send(other, operation);
    if (ticket != 0) other.link->hide_addresses();
    if (ticket != 0) reply(other, Frame::about(FrameKind::abandon, ticket));
  }
  if (other.linked()) flush(other);
}

// Drops every reference to a pending send. A frame that it has begun goes on from a copy.
void Protocol::release_send(Peer& peer, Operation& send) {
  peer.unanswered.erase(send.ticket);
  if (send.Hook<Operation>::linked()) List<Operation>::remove(send);
  Outgoing& out = peer.outgoing;
  if (out.send != &send) return;
  out.send = nullptr;
  out.copy = std::make_unique_for_overwrite<std::byte[]>(out.body.size());
  const Payload copied{out.copy.get(), out.body.size()};
  copy(out.body, copied);
  out.body = copied;
}

// Drops every reference to a matched receive. The rest of its message is discarded.
void Protocol::release_receive(Peer& peer, const Operation& receive) {
  peer.accepted.erase(receive.ticket);
  if (peer.incoming.receive == &receive) peer.incoming.receive = nullptr;
}

// Discards an early message that is not still arriving.
void Protocol::refuse(Message& message, Fault outcome) {
  Peer& from = peer(message.peer);
  if (message.kind == FrameKind::rts) {
    reply(from, Frame::about(FrameKind::close, message.ticket, outcome));
  } else {
    settle_eager(from, message.size, message.ticket, outcome);
  }
  if (!message.claimed) claim(message);
  recycle(message);
}

void Protocol::on_retract(Peer& peer, Ticket ticket) {
  if (Message* message = find_ticket(unexpected_.queue(), peer.rank, ticket)) {
    refuse(*message, Fault::cancelled);
  }
}

void Protocol::on_abandon(Peer& peer, Ticket ticket) {
  if (const auto entry = peer.accepted.find(ticket); entry != peer.accepted.end()) {
    finish(*entry->second.receive, Fault::withdrawn);
    peer.accepted.erase(entry);
  } else if (Message* claimed = find_ticket(claimed_, peer.rank, ticket)) {
    if (claimed->kind == FrameKind::rts) claimed->fault = Fault::withdrawn;
  } else {
    on_retract(peer, ticket);
  }
}

Fault Protocol::fate_of(Rank rank) const {
  const Peer* known = rank == kAnySource ? nullptr : peers_[static_cast<std::size_t>(rank)].get();
  return known != nullptr ? known->fate : Fault::none;
}

void Protocol::on_gone(Peer& peer, Fault fate) {
  if (peer.fate != Fault::none) return;
  peer.fate = fate;
  peer.credit = 0;  // keeps try_send away from the link
  any_gone_ = true;
  if (fate == Fault::peer_died) on_death_(peer.rank);
  if (peer.linked()) List<Peer>::remove(peer);
  end_sends(peer);
  end_receives(peer);
}

void Protocol::end_sends(Peer& peer) {
  const auto end = [&](Operation& send) {
    release_send(peer, send);
    // A short send to a rank that has left would have succeeded a moment earlier, so it still does.
    const bool would_be_eager = send.mode <= SendMode::urgent &&
                                send.payload.size() <= peer.link->eager_limit &&
                                credit_for(send.payload.size()) <= window_;
    if (peer.fate != Fault::peer_left) return finish(send, peer.fate);
    if (send.cancelling) return finish(send, Fault::cancelled);
    finish(send, would_be_eager ? Fault::none : peer.fate);
  };
  if (Operation* send = std::exchange(peer.outgoing.send, nullptr)) end(*send);
  while (!peer.unanswered.empty()) end(*peer.unanswered.begin()->second);
  for_each_member(peer.queued, end);
}

void Protocol::end_receives(Peer& peer) {
  const IncomingMessage in = std::exchange(peer.incoming, {});
  if (in.message != nullptr) in.message->fault = peer.fate;
  if (in.receive != nullptr && in.frame.kind != FrameKind::data) {
    if (in.message != nullptr) recycle(*in.message);
    finish(*in.receive, peer.fate);
  }
  for (const auto& entry : std::exchange(peer.accepted, {})) {
    finish(*entry.second.receive, peer.fate);
  }
  for_each_member(posted_.queue(), [&](Operation& receive) {
    if (receive.peer != peer.rank) return;
    posted_.remove(receive);
    finish(receive, peer.fate);
  });
  // Its whole eager messages can still be received, but not those that it had only offered.
  const auto spoil = [&](Message& message) {
    if (message.peer == peer.rank && message.kind == FrameKind::rts) message.fault = peer.fate;
  };
  for_each_member(unexpected_.queue(), spoil);
  for_each_member(claimed_, spoil);
}

bool Protocol::wind_down() {
  const auto discard = [&](Message& message) {
    if (peer(message.peer).incoming.message != &message) refuse(message, Fault::peer_left);
  };
  for_each_member(unexpected_.queue(), discard);
  for_each_member(claimed_, discard);
  flush();
  for (const auto& peer : peers_) {
    const bool under_way = peer && (!peer->unanswered.empty() || !peer->accepted.empty() ||
                                    peer->incoming.receive != nullptr);
    if (under_way) return false;
  }
  return backlog_.empty();
}

}  // namespace minimpi
