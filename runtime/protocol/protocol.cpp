#include "runtime/protocol/protocol.hpp"

namespace minimpi {

Protocol::Protocol(Rank size, std::size_t window, std::function<Link&(Rank)> open_link,
                   std::function<void(Rank)> on_death)
    : peers_(static_cast<std::size_t>(size)),
      window_(window),
      open_link_(std::move(open_link)),
      on_death_(std::move(on_death)) {}

Protocol::~Protocol() {
  while (Message* message = unexpected_.queue().first()) claim(*message);
  while (Message* message = claimed_.first()) recycle(*message);
  while (Message* message = requests_.first()) recycle(*message);
  while (Message* message = arriving_requests_.first()) recycle(*message);
}

Peer& Protocol::meet(Rank rank) {
  auto peer = std::make_unique<Peer>();
  peer->rank = rank;
  peer->link = &open_link_(rank);
  peer->credit = window_;
  return *(peers_[static_cast<std::size_t>(rank)] = std::move(peer));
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
    for (const auto& entry : peer->unanswered) operations.push_back(entry.second);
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
