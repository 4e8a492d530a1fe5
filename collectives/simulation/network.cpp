#include "collectives/simulation/network.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/error.hpp"

namespace minimpi {

// One rank's engine. A message is matched the moment that it is posted, since its order is all that
// matters; the events that follow only say when its data moves. The ticket of an operation is the
// address of its message.
class VirtualNetwork::Endpoint final : public Engine, public Meter {
 public:
  Endpoint(VirtualNetwork& network, Rank rank) : network_(network), rank_(rank) {}

  bool try_send(Rank peer, const Envelope& envelope, const Payload& payload,
                SendMode mode) override {
    if (mode == SendMode::synchronous) return false;
    if (payload.size() >= network_.options_.model.eager_below || is_dead(peer)) return false;
    network_.send(rank_, peer, envelope, payload, nullptr);
    return true;
  }

  void send(Operation& operation) override {
    if (is_dead(operation.peer)) {
      operation.fault = Fault::peer_died;
    } else if (!try_send(operation.peer, operation.envelope, operation.payload, operation.mode)) {
      operation.stage = Operation::Stage::announced;
      network_.send(rank_, operation.peer, operation.envelope, operation.payload, &operation);
    }
  }

  void recv(Operation& operation) override {
    if (Arrival* arrival = probe(operation.envelope)) {
      claim(*arrival);
      recv_claimed(operation, *arrival);
    } else if (operation.peer != kAnySource && is_dead(operation.peer)) {
      operation.fault = Fault::peer_died;
    } else {
      network_.check_room_for_one_more();
      ++network_.unmatched_receives_;
      operation.stage = Operation::Stage::posted;
      posted.push_back(operation);
    }
  }

  Arrival* probe(const Envelope& pattern) override {
    Message* message = unexpected.first();
    while (message != nullptr && !matches(pattern, message->envelope)) {
      message = unexpected.after(*message);
    }
    return message;
  }
  void claim(Arrival& arrival) override { List<Message>::remove(static_cast<Message&>(arrival)); }
  void recv_claimed(Operation& operation, Arrival& arrival) override {
    network_.match(static_cast<Message&>(arrival), operation);
  }

  void cancel(Operation& operation) override {
    const bool unseen = operation.stage == Operation::Stage::posted ||
                        (operation.stage == Operation::Stage::announced &&
                         std::bit_cast<Message*>(operation.ticket)->linked());
    if (unseen) end(operation, Fault::cancelled);
  }

  void withdraw(Operation& operation) override {
    if (operation.stage == Operation::Stage::posted) {
      unpost(operation);
    } else if (!operation.done()) {
      Message& message = *std::bit_cast<Message*>(operation.ticket);
      if (message.recv == &operation) {
        message.recv = nullptr;
      } else if (message.linked()) {
        message.unlink();
        network_.spare_messages_.push_back(&message);
      } else {
        message.send = nullptr;
        message.abandoned = true;
      }
    }
    operation.stage = Operation::Stage::done;
  }

  void serve(ContextId /*context*/, Server* /*server*/) override {
    fail(Fault::invalid_argument, "a simulated rank cannot serve requests");
  }

  int host_of(Rank peer) const override { return peer; }
  Fault fate_of(Rank peer) const override { return is_dead(peer) ? Fault::peer_died : Fault::none; }
  void watch(Watcher& watcher) override { watchers_.push_back(watcher); }
  bool progress() override { return network_.step(); }
  bool await_progress(Clock::time_point /*deadline*/, const Operation* /*awaited*/) override {
    if (!progress()) fail(Fault::deadline, "rank {} would wait for ever", rank_);
    return true;
  }

  void copied(std::size_t bytes) override {
    clock += static_cast<double>(bytes) * network_.options_.model.copy_per_byte;
  }
  void combined(std::size_t bytes) override {
    clock += static_cast<double>(bytes) * network_.options_.model.combine_per_byte;
  }

  void unpost(Operation& operation) {
    List<Operation>::remove(operation);
    --network_.unmatched_receives_;
  }

  void end(Operation& operation, Fault fault) {
    withdraw(operation);
    operation.fault = fault;
    network_.complete(rank_, operation, clock);
  }

  void note_death() { ++job_.deaths; }

  // Does one thing that no event brings about, if there is one.
  bool poll_once() {
    for (Operation* each = posted.first(); each != nullptr; each = posted.after(*each)) {
      if (each->peer == kAnySource || !is_dead(each->peer)) continue;
      end(*each, Fault::peer_died);
      return true;
    }
    for (Message* each = unexpected.first(); dead && each != nullptr;
         each = unexpected.after(*each)) {
      if (each->send == nullptr) continue;
      network_.endpoint(each->from).end(*each->send, Fault::peer_died);
      return true;
    }
    for (Watcher* each = watchers_.first(); each != nullptr; each = watchers_.after(*each)) {
      if (each->poll()) return true;
    }
    return false;
  }

  double clock = 0;
  Port local_port;
  List<Operation> posted;
  List<Message> unexpected;
  bool dead = false;

 private:
  bool is_dead(Rank peer) const { return job_.deaths != 0 && network_.endpoint(peer).dead; }

  VirtualNetwork& network_;
  Rank rank_;
  List<Watcher> watchers_;
};

VirtualNetwork::VirtualNetwork(Rank size, Options options)
    : options_(std::move(options)),
      host_ports_(static_cast<std::size_t>(size / options_.model.ranks_per_host + 1)),
      random_(options_.shuffle) {
  std::vector<Rank> ranks(static_cast<std::size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  for (const Rank rank : ranks) endpoints_.push_back(std::make_unique<Endpoint>(*this, rank));
  members_ = std::make_shared<const std::vector<Rank>>(std::move(ranks));
}

VirtualNetwork::~VirtualNetwork() = default;

Communicator VirtualNetwork::world(Rank rank) { return {endpoint(rank), members_, rank, 0}; }

Meter* VirtualNetwork::meter(Rank rank) {
  return options_.carries_data ? nullptr : &endpoint(rank);
}

double VirtualNetwork::time() const {
  double latest = 0;
  for (const auto& each : endpoints_) latest = std::max(latest, each->clock);
  return latest;
}

void VirtualNetwork::kill(Rank rank) {
  endpoint(rank).dead = true;
  for (const auto& each : endpoints_) each->note_death();
}

bool VirtualNetwork::step() {
  if (events_.empty()) {
    return std::ranges::any_of(endpoints_, [](const auto& each) { return each->poll_once(); });
  }
  const Event event = events_.top();
  events_.pop();
  Message& message = *event.message;
  switch (static_cast<EventKind>(event.order)) {
    case EventKind::leaves:
      leave(message, event.time);
      release(message);
      break;
    case EventKind::reaches_port: {
      message.arrived = port(message, message.to).receive(link(message), message.size, event.time);
      schedule(message.arrived, EventKind::arrives, message);
      break;
    }
    case EventKind::arrives:
      leave(message, event.time);  // if it has not yet, because of shuffling
      message.has_arrived = true;
      if (message.matched) deliver(message);
      break;
  }
  return true;
}

// `waits` is the sender's operation, unless the message is eager.
void VirtualNetwork::send(Rank from, Rank to, const Envelope& envelope, const Payload& payload,
                          Operation* waits) {
  if (spare_messages_.empty()) {
    check_room_for_one_more();
    spare_messages_.push_back(&message_store_.emplace_back());
  }
  Message& message = *spare_messages_.back();
  spare_messages_.pop_back();
  message.envelope = envelope;
  message.size = payload.size();
  message.from = from;
  message.to = to;
  message.send = waits;
  message.recv = nullptr;
  message.eager = waits == nullptr;
  message.matched = message.has_arrived = message.abandoned = false;
  message.ends = message.eager ? 1 : 2;
  message.posted = endpoint(from).clock;
  endpoint(from).clock += link(message).overhead;

  if (message.eager) {
    read(message, payload);
    transmit(message, endpoint(from).clock);
  } else {
    waits->ticket = std::bit_cast<std::uint64_t>(&message);
  }

  Endpoint& receiver = endpoint(to);
  for (Operation* each = receiver.posted.first(); each != nullptr;
       each = receiver.posted.after(*each)) {
    if (!matches(each->envelope, envelope)) continue;
    receiver.unpost(*each);
    return match(message, *each);
  }
  receiver.unexpected.push_back(message);
}

void VirtualNetwork::match(Message& message, Operation& recv) {
  message.recv = &recv;
  message.matched = true;
  recv.stage = Operation::Stage::receiving;
  recv.ticket = std::bit_cast<std::uint64_t>(&message);
  recv.envelope = message.envelope;
  recv.peer = message.from;
  if (message.has_arrived) return deliver(message);
  if (message.eager) return;
  const LinkModel& model = link(message);
  const double announced = message.posted + model.overhead + model.latency;
  transmit(message, std::max(announced, endpoint(message.to).clock) + model.latency);
}

void VirtualNetwork::transmit(Message& message, double ready) {
  const LinkModel& model = link(message);
  const double start = port(message, message.from).send(model, message.size, ready);
  if (!message.eager) schedule(start + model.time_for(message.size), EventKind::leaves, message);
  schedule(start + model.latency, EventKind::reaches_port, message);
}

void VirtualNetwork::read(Message& message, const Payload& payload) const {
  if (!options_.carries_data) return;
  message.data.resize(payload.size());
  if (payload.size() != 0) payload.read(0, message.data);
}

// The sender's buffer is read as late as it may be, to expose a sender that reuses it too soon.
void VirtualNetwork::leave(Message& message, double now) {
  Operation* send = std::exchange(message.send, nullptr);
  if (send == nullptr) return;
  read(message, send->payload);
  complete(message.from, *send, now);
}

void VirtualNetwork::deliver(Message& message) {
  ++delivered_;
  if (options_.on_delivery) {
    options_.on_delivery(
        {message.from, message.to, message.size, message.eager, message.posted, message.arrived});
  }
  Operation* recv = message.recv;
  if (recv != nullptr && message.abandoned) {
    recv->fault = Fault::withdrawn;
  } else if (recv != nullptr) {
    recv->bytes = std::min(message.size, recv->payload.size());
    if (recv->bytes < message.size) recv->fault = Fault::truncated;
    // In small pieces, as a transport may.
    for (std::size_t done = 0; options_.carries_data && done < recv->bytes; done += kPieceGranule) {
      recv->payload.write(done, {&message.data[done], std::min(kPieceGranule, recv->bytes - done)});
    }
  }
  const Rank to = message.to;
  const double now = std::max(endpoint(to).clock, message.arrived) + link(message).overhead;
  release(message);
  if (recv != nullptr) complete(to, *recv, now);
}

void VirtualNetwork::complete(Rank rank, Operation& operation, double now) {
  endpoint(rank).clock = std::max(endpoint(rank).clock, now);
  operation.stage = Operation::Stage::done;
  if (operation.handler != nullptr) operation.handler->on_done(operation);
}

void VirtualNetwork::schedule(double time, EventKind kind, Message& message) {
  if (options_.shuffle != 0) time += static_cast<double>(1U << (random_() % 8));
  events_.push({time, ++scheduled_ << 8 | static_cast<std::uint8_t>(kind), &message});
}

void VirtualNetwork::release(Message& message) {
  if (--message.ends == 0) spare_messages_.push_back(&message);
}

void VirtualNetwork::check_room_for_one_more() const {
  if (message_store_.size() + unmatched_receives_ < kMaxUnfinished) return;
  fail(Fault::system, "more than {} transfers would be in flight", kMaxUnfinished);
}

const LinkModel& VirtualNetwork::link(const Message& message) const {
  return options_.model.link(message.from, message.to);
}

Port& VirtualNetwork::port(const Message& message, Rank end) {
  if (options_.model.is_local(message.from, message.to)) return endpoint(end).local_port;
  return host_ports_[static_cast<std::size_t>(options_.model.host_of(end))];
}

}  // namespace minimpi
