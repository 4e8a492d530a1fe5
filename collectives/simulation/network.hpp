#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <queue>
#include <random>
#include <vector>

#include "collectives/workspace.hpp"
#include "runtime/pretend/model.hpp"

namespace minimpi {

struct Delivery {
  Rank from;
  Rank to;
  std::size_t bytes;
  bool eager;
  double posted;  // when the sender began
  double arrived;
};

// Any number of ranks in one thread, on a network that runs in virtual time. They share no memory,
// so each counts as a host; the model's hosts affect only the timing.
class VirtualNetwork {
 public:
  struct Options {
    NetworkModel model = kRoundsModel;
    // Without data, payloads are never touched, and copying and combining only take time.
    bool carries_data = true;
    // Unless 0, seeds a random delay for every step of every message.
    unsigned shuffle = 0;
    std::function<void(const Delivery&)> on_delivery = {};
  };

  // More unfinished sends and receives than this would take gigabytes, and throw Fault::system.
  static constexpr std::size_t kMaxUnfinished = std::size_t{1} << 21;

  VirtualNetwork(Rank size, Options options);
  ~VirtualNetwork();

  Communicator world(Rank rank);
  // Null if the network carries data.
  Meter* meter(Rank rank);

  // Takes the earliest event. Returns false if nothing can happen any more.
  bool step();
  // From now on, every transfer with this rank that has not begun fails.
  void kill(Rank rank);

  std::uint64_t messages() const { return delivered_; }
  // When the last rank did its last work.
  double time() const;

 private:
  class Endpoint;

  struct Message : Arrival, Hook<Message> {
    Rank from = 0;
    Rank to = 0;
    Operation* send = nullptr;
    Operation* recv = nullptr;
    bool eager = false;
    bool matched = false;
    bool has_arrived = false;
    bool abandoned = false;  // by its sender, so there is no data
    int ends = 0;            // that still need it
    double posted = 0;
    double arrived = 0;
    std::vector<std::byte> data;
  };

  enum class EventKind : std::uint8_t { leaves, reaches_port, arrives };
  struct Event {
    double time;
    std::uint64_t order;  // breaks ties; its lowest byte is the EventKind
    Message* message;

    bool operator>(const Event& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }
  };

  void send(Rank from, Rank to, const Envelope& envelope, const Payload& payload, Operation* waits);
  void match(Message& message, Operation& recv);
  void transmit(Message& message, double ready);
  void leave(Message& message, double now);
  void deliver(Message& message);
  void complete(Rank rank, Operation& operation, double now);
  void schedule(double time, EventKind kind, Message& message);
  void read(Message& message, const Payload& payload) const;
  // Once for each end.
  void release(Message& message);
  void check_room_for_one_more() const;

  const LinkModel& link(const Message& message) const;
  Port& port(const Message& message, Rank end);
  Endpoint& endpoint(Rank rank) { return *endpoints_[static_cast<std::size_t>(rank)]; }

  Options options_;
  Members members_;
  std::vector<std::unique_ptr<Endpoint>> endpoints_;
  std::vector<Port> host_ports_;
  std::deque<Message> message_store_;
  std::vector<Message*> spare_messages_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::uint64_t scheduled_ = 0;
  std::uint64_t delivered_ = 0;
  std::size_t unmatched_receives_ = 0;
  std::minstd_rand random_;
};

}  // namespace minimpi
