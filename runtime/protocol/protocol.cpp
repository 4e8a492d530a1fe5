#include "runtime/protocol/protocol.hpp"

namespace minimpi {

Protocol::Protocol(const CreditBudget& credits, std::function<Link&(Rank)> open_link,
                   std::function<void(Rank)> on_death)
    : credits_(credits), open_link_(std::move(open_link)), on_death_(std::move(on_death)) {}

Protocol::~Protocol() {
  while (Message* message = unexpected_.queue().first()) claim(*message);
  for (const List<Message>* list : {&claimed_, &requests_, &arriving_requests_}) {
    while (Message* message = list->first()) recycle(*message);
  }
  while (const CopiedSend* send = copied_sends_.pop_front()) delete send;
}

Peer& Protocol::add_peer(Rank rank) {
  const auto index = static_cast<std::size_t>(rank);
  if (index >= peers_.size()) peers_.resize(index + 1);
  auto peer = std::make_unique<Peer>();
  peer->rank = rank;
  peer->link = &open_link_(rank);
  peer->credit = peer->our_window = peer->its_window =
      peer->link->first_window.value_or(credits_.first_window());
  return *(peers_[index] = std::move(peer));
}

// A transfer can end in many ways, so its peer stays in the list until somebody looks.
Peer* Protocol::next_in_transfer(const Peer* previous) {
  while (Peer* next = previous != nullptr ? in_transfer_.after(*previous) : in_transfer_.first()) {
    if (next->in_transfer()) return next;
    List<Peer, InTransfer>::remove(*next);
  }
  return nullptr;
}

std::vector<const Operation*> Protocol::unmatched_operations() const {
  std::vector<const Operation*> operations;
  const auto add_all = [&](const List<Operation>& list) {
    for (const Operation* each = list.first(); each != nullptr; each = list.after(*each)) {
      operations.push_back(each);
    }
  };
  add_all(posted());
  for (const auto& peer : peers_) {
    if (!peer) continue;
    for (const auto& entry : peer->unanswered) {
      if (entry.second->handler != this) operations.push_back(entry.second);
    }
    add_all(peer->queued);
  }
  return operations;
}

bool Protocol::drain_ready() {
  while (Operation* operation = ready_.pop_front()) {
    operation->stage = Operation::Stage::done;
    operation->handler->on_done(*operation);
  }
  return true;
}

}  // namespace minimpi
