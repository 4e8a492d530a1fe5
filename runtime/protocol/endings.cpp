// Operations that end some other way than by a transfer: cancelled, withdrawn, or their peer gone.
#include <utility>

#include "runtime/protocol/protocol.hpp"

namespace minimpi {
namespace {

Message* find_ticket(const Peer& peer, Ticket ticket) {
  const auto entry = peer.unexpected.find(ticket);
  return entry != peer.unexpected.end() ? entry->second : nullptr;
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
  try {
    withdraw_transfer(other, operation, stage == Stage::receiving);
  } catch (const std::bad_alloc&) {
    // Destructors call this, so it must not throw.
    operation.handler = nullptr;
    on_gone(other, Fault::out_of_memory);
  }
}

void Protocol::withdraw_transfer(Peer& other, Operation& operation, bool is_receive) {
  const Ticket ticket = operation.ticket;
  const Fault outcome = is_revoked(operation.envelope.context) ? Fault::revoked : Fault::withdrawn;
  if (is_receive) {
    if (other.incoming.receive == &operation && other.incoming.message != nullptr) {
      recycle(*std::exchange(other.incoming.message, nullptr));
    }
    release_receive(other, operation);
    if (ticket != 0) reply(other, Frame::about(FrameKind::close, ticket, outcome));
  } else {
    release_send(other, operation);
    if (ticket != 0) other.link->hide_addresses();
    if (ticket != 0) reply(other, Frame::about(FrameKind::abandon, ticket, outcome));
  }
  if (other.has_backlog()) flush(other);
}

// Drops every reference to a pending send. A frame that it has begun goes on from a copy.
void Protocol::release_send(Peer& peer, Operation& send) {
  OutgoingFrame& out = peer.outgoing;
  if (out.send == &send) {
    out.copy = std::make_unique_for_overwrite<std::byte[]>(out.body.size());
    const Payload copied{out.copy.get(), out.body.size()};
    copy(out.body, copied);
    out.body = copied;
    out.send = nullptr;
  }
  peer.unanswered.erase(send.ticket);
  if (send.Hook<Operation>::linked()) List<Operation>::remove(send);
}

// Drops every reference to a matched receive. The rest of its message is discarded.
void Protocol::release_receive(Peer& peer, const Operation& receive) {
  peer.cleared.erase(receive.ticket);
  if (peer.incoming.receive == &receive) peer.incoming.receive = nullptr;
}

// Discards an unexpected message that is not still arriving.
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
  Message* message = find_ticket(peer, ticket);
  if (message != nullptr && !message->claimed) refuse(*message, Fault::cancelled);
}

void Protocol::on_abandon(Peer& peer, Ticket ticket, Fault outcome) {
  if (outcome != Fault::revoked) outcome = Fault::withdrawn;
  if (const auto entry = peer.cleared.find(ticket); entry != peer.cleared.end()) {
    finish(*entry->second.receive, outcome);
    peer.cleared.erase(entry);
  } else if (Message* message = find_ticket(peer, ticket); message != nullptr && message->claimed) {
    if (message->kind == FrameKind::rts) message->fault = outcome;
  } else {
    on_retract(peer, ticket);
  }
}

Fault Protocol::fate_of(Rank rank) const {
  const Peer* known = find_peer(rank);
  return known != nullptr ? known->fate : Fault::none;
}

void Protocol::on_gone(Peer& peer, Fault fate) {
  if (peer.fate != Fault::none) return;
  if (fate == Fault::peer_died && peer.may_exit) fate = Fault::peer_left;
  peer.fate = fate;
  peer.credit = 0;  // keeps try_send away from the link
  any_gone_ = true;
  if (fate == Fault::peer_died) on_death_(peer.rank);
  if (fate == Fault::out_of_memory || fate == Fault::protocol) peer.link->cut();
  if (peer.has_backlog()) List<Peer, InBacklog>::remove(peer);
  end_sends(peer);
  end_receives(peer);
}

void Protocol::end_sends(Peer& peer) {
  const auto end = [&](Operation& send) {
    release_send(peer, send);
    // A short send to a rank that has left would have succeeded a moment earlier, so it still does.
    const bool would_be_eager =
        send.mode <= SendMode::urgent && send.payload.size() <= peer.link->eager_limit &&
        credit_for(send.payload.size()) <= credits_.full_window(peer.our_window);
    if (peer.fate != Fault::peer_left) return finish(send, peer.fate);
    if (send.cancelling) return finish(send, Fault::cancelled);
    finish(send, would_be_eager && !peer.went_silent ? Fault::none : peer.fate);
  };
  if (Operation* send = std::exchange(peer.outgoing.send, nullptr)) end(*send);
  while (!peer.unanswered.empty()) end(*peer.unanswered.begin()->second);
  for_each_member(peer.queued, end);
}

void Protocol::end_receives(Peer& peer) {
  const IncomingFrame in = std::exchange(peer.incoming, {});
  if (in.message != nullptr) in.message->fault = peer.fate;
  if (in.receive != nullptr && in.frame.kind != FrameKind::data) {
    if (in.message != nullptr) recycle(*in.message);
    finish(*in.receive, peer.fate);
  }
  for (const auto& entry : std::exchange(peer.cleared, {})) {
    finish(*entry.second.receive, peer.fate);
  }
  for_each_member(posted_.queue(), [&](Operation& receive) {
    if (receive.peer != peer.rank) return;
    posted_.remove(receive);
    finish(receive, peer.fate);
  });
  // Its whole eager messages can still be received, but not those that it had only announced.
  for (const auto& entry : peer.unexpected) {
    if (entry.second->kind == FrameKind::rts) entry.second->fault = peer.fate;
  }
}

bool Protocol::is_idle(Rank rank) const {
  const Peer* known = find_peer(rank);
  return known == nullptr || (!known->has_backlog() && !known->in_transfer() && known->copied == 0);
}

void Protocol::forget(Rank rank) {
  Peer* known = find_peer(rank);
  if (known == nullptr) return;
  on_gone(*known, Fault::peer_left);
  const auto discard = [&](Message& message) {
    if (message.peer == rank) recycle(message);
  };
  for_each_member(unexpected_.queue(), [&](Message& message) {
    if (message.peer != rank) return;
    claim(message);
    recycle(message);
  });
  for_each_member(requests_, discard);
  for_each_member(arriving_requests_, discard);
  if (known->Hook<InTransfer>::linked()) List<Peer, InTransfer>::remove(*known);
  credits_.take_back(known->its_window - known->link->first_window.value_or(known->its_window));
  peers_[rank].reset();
}

bool Protocol::wind_down() {
  const auto discard = [&](Message& message) {
    if (peer(message.peer).incoming.message != &message) refuse(message, Fault::peer_left);
  };
  for_each_member(unexpected_.queue(), discard);
  for_each_member(claimed_, discard);
  flush();
  for (Peer* each = first_in_transfer(); each != nullptr; each = next_in_transfer(each)) {
    if (!each->unanswered.empty() || !each->cleared.empty() || each->incoming.receive != nullptr) {
      return false;
    }
  }
  return backlog_.empty();
}

}  // namespace minimpi
