#include "runtime/pretend/network.hpp"

#include <thread>
#include <tuple>
#include <utility>

#include "runtime/observe/trace_buffer.hpp"

namespace minimpi::pretend {
namespace {

constexpr Rank kNobody = -1;

constexpr std::size_t chunks_for(std::size_t bytes) {
  return std::max<std::size_t>(1, (bytes + Network::Chunk::kBytes - 1) / Network::Chunk::kBytes);
}

}  // namespace

// The memory starts as zeroes: rank 0 has the turn, and all alarms are set for time 0. What is
// atomic may be read without the lock.
struct alignas(64) Network::Header {
  std::atomic<Rank> lock;  // its owner, plus 1
  std::atomic<Rank> holder;
  std::atomic<std::uint64_t> turns;
  std::atomic<double> time;
  std::atomic<std::int64_t> epoch;
  std::atomic<Rank> departures;
  bool has_skipped;
  std::uint32_t events;
  std::uint32_t chunks_touched;
  std::uint32_t chunks_in_use;
  std::uint32_t first_free;
};

// What the simulation knows about one rank.
struct alignas(64) Network::Slot {
  double alarm;
  double turn_time;
  std::atomic<bool> has_new_turn;
  std::atomic<bool> may_exit;
  std::atomic<Fault> fate;
  bool skipped;  // it gets no turn until it asks for one
  std::atomic<std::uint32_t> first_in_inbox;
  std::uint32_t last_in_inbox;
  std::uint32_t frames_in_flight;  // that it has sent
  Port local_port;
  Port host_port;  // of the host that has this rank's number
};

// A frame first reaches the receiver's port, and arrives when it is through.
struct Network::Event {
  // Ties are broken by the frame, so that the order never depends on real time.
  bool operator>(const Event& other) const {
    return std::tie(time, from, to, sequence) >
           std::tie(other.time, other.from, other.to, other.sequence);
  }

  double time;
  Rank from;
  Rank to;
  std::uint64_t sequence;
  std::uint32_t frame;
  bool arrives;
};

// Ranks seldom meet here, since mostly the one that has the turn acts alone.
class Network::Lock {
 public:
  explicit Lock(const Network& network) : word_(network.header_->lock) {
    for (Rank owner = 0; !word_.compare_exchange_strong(owner, network.rank_ + 1);) {
      if (owner != 0 && !network.memory_->is_alive(owner - 1)) continue;  // take it over
      owner = 0;
      std::this_thread::yield();
    }
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { word_ = 0; }

 private:
  std::atomic<Rank>& word_;
};

// Collectives go by messages here, so the ranks' boards are free. Together they hold the network.
Network::Network(const Setup& setup, Rank rank, Rank size, SharedMemory* memory)
    : setup_(setup), rank_(rank), size_(size), memory_(memory) {
  constexpr std::size_t kBoard = SharedMemory::kBoardSize;
  if (memory == nullptr) private_memory_ = os::Mapping(os::create_nameless_memory(kBoard), kBoard);
  header_ = reinterpret_cast<Header*>(memory != nullptr ? memory->board(0, 0, kBoard).data()
                                                        : private_memory_.data());
  slots_ = reinterpret_cast<Slot*>(header_ + 1);
  chunks_ = reinterpret_cast<Chunk*>(slots_ + size);
  events_ = reinterpret_cast<Event*>(chunks_ + capacity() + 1);
  std::int64_t unset = 0;
  header_->epoch.compare_exchange_strong(unset, trace::now());
}

// In chunks. A frame has one event at a time.
std::size_t Network::capacity() const {
  constexpr std::size_t kFixed = sizeof(Header) + sizeof(Slot) + sizeof(Chunk);
  return (SharedMemory::kBoardSize - kFixed) / (sizeof(Chunk) + sizeof(Event)) * size_;
}

std::int64_t Network::epoch() const { return header_->epoch; }
double Network::time() const { return header_->time; }
std::uint64_t Network::turns() const { return header_->turns; }
Rank Network::holder() const { return header_->holder; }
Rank Network::departures() const { return header_->departures; }
void Network::allow_exit(bool allowed) { slots_[rank_].may_exit = allowed; }

bool Network::is_idle() const {
  const Lock lock(*this);
  return header_->holder == kNobody;
}

void Network::pass_turn(double alarm) {
  const Lock lock(*this);
  Slot& own = slots_[rank_];
  if (own.has_new_turn || own.fate != Fault::none) return;
  own.skipped = false;
  own.alarm =
      own.first_in_inbox != 0 ? std::min(alarm, chunks_[own.first_in_inbox].arrived) : alarm;
  if (header_->holder == rank_ || header_->holder == kNobody) find_next_holder();
}

std::optional<double> Network::take_turn() {
  Slot& own = slots_[rank_];
  if (!own.has_new_turn) return std::nullopt;
  const Lock lock(*this);
  own.has_new_turn = false;
  return own.turn_time;
}

std::optional<Rank> Network::skip_holder(std::uint64_t turn) {
  const Lock lock(*this);
  const Rank holder = header_->holder;
  if (header_->turns != turn || holder == kNobody) return std::nullopt;
  const auto has_alarm = [](const Slot& slot) { return slot.alarm != kEndOfTime; };
  if (header_->events == 0 && std::none_of(slots_, slots_ + size_, has_alarm)) return std::nullopt;
  slots_[holder].skipped = true;
  find_next_holder();
  memory_->doorbell(holder).wake_helper();
  return std::exchange(header_->has_skipped, true) ? std::nullopt : std::optional(holder);
}

void Network::step_aside() {
  const Lock lock(*this);
  slots_[rank_].skipped = true;
  slots_[rank_].alarm = kEndOfTime;
  if (header_->holder == rank_) find_next_holder();
}

void Network::find_next_holder() {
  header_->holder = kNobody;
  const Slot* first = std::ranges::min_element(slots_, slots_ + size_, {}, &Slot::alarm);
  while (header_->events != 0 && events_[0].time < first->alarm) {
    take_earliest_event();
    if (header_->holder != kNobody) return;
  }
  if (first->alarm != kEndOfTime) give_turn(static_cast<Rank>(first - slots_), first->alarm);
}

void Network::take_earliest_event() {
  std::pop_heap(events_, events_ + header_->events, std::greater());
  Event event = events_[--header_->events];
  Chunk& frame = chunks_[event.frame];
  if (!event.arrives) {
    event.time = port(frame, frame.to)
                     .receive(setup_.link(frame.from, frame.to), frame.frame.size, event.time);
    event.arrives = true;
    return schedule(event);
  }
  --slots_[frame.from].frames_in_flight;
  Slot& receiver = slots_[frame.to];
  if (receiver.fate != Fault::none) return free(event.frame);
  frame.arrived = event.time;
  frame.next_in_inbox = 0;
  if (receiver.first_in_inbox == 0) {
    receiver.first_in_inbox = event.frame;
  } else {
    chunks_[receiver.last_in_inbox].next_in_inbox = event.frame;
  }
  receiver.last_in_inbox = event.frame;
  if (!receiver.skipped) give_turn(frame.to, event.time);
}

void Network::give_turn(Rank rank, double time) {
  Slot& slot = slots_[rank];
  slot.alarm = kEndOfTime;
  slot.turn_time = time;
  header_->holder = rank;
  header_->time = std::max(header_->time.load(), time);
  ++header_->turns;
  slot.has_new_turn = true;
  if (rank != rank_) memory_->doorbell(rank).ring();
}

void Network::schedule(const Event& event) {
  events_[header_->events] = event;
  std::push_heap(events_, events_ + ++header_->events, std::greater());
}

Port& Network::port(const Chunk& frame, Rank end) {
  return setup_.model.is_local(frame.from, frame.to) ? slots_[end].local_port
                                                     : slots_[setup_.model.host_of(end)].host_port;
}

std::optional<double> Network::send(Rank to, std::uint64_t sequence, const Frame& frame,
                                    const Payload& body, double ready, double delay) {
  const std::uint32_t first = allocate(chunks_for(body.size()));
  if (first == 0) return std::nullopt;
  // Reading may fault, so it is done without the lock.
  for (std::size_t done = 0, each = first; done < body.size(); each = chunks_[each].next) {
    const std::size_t piece = std::min(Chunk::kBytes, body.size() - done);
    body.read(done, {chunks_[each].bytes.data(), piece});
    done += piece;
  }
  Chunk& head = chunks_[first];
  head.frame = frame;
  head.from = rank_;
  head.to = to;
  head.sequence = sequence;

  const Lock lock(*this);
  const LinkModel link = setup_.link(rank_, to);
  const bool queues = holds_data(frame.kind);
  const double start = queues ? port(head, rank_).send(link, frame.size, ready) : ready;
  ++slots_[rank_].frames_in_flight;
  schedule({start + link.latency + delay, rank_, to, sequence, first, /*arrives=*/!queues});
  if (header_->holder == kNobody) find_next_holder();
  return start + link.time_for(frame.size);
}

const Network::Chunk* Network::receive(double time) {
  Slot& own = slots_[rank_];
  if (own.first_in_inbox == 0) return nullptr;
  const Lock lock(*this);
  const Chunk& frame = chunks_[own.first_in_inbox];
  if (frame.arrived > time) return nullptr;
  own.first_in_inbox = frame.next_in_inbox;
  return &frame;
}

// Returns the first of a chain, or 0.
std::uint32_t Network::allocate(std::size_t chunks) {
  const Lock lock(*this);
  if (header_->chunks_in_use + chunks > capacity()) return 0;
  header_->chunks_in_use += chunks;
  std::uint32_t first = 0;
  for (; chunks != 0; --chunks) {
    const std::uint32_t taken =
        header_->first_free != 0
            ? std::exchange(header_->first_free, chunks_[header_->first_free].next)
            : ++header_->chunks_touched;
    chunks_[taken].next = std::exchange(first, taken);
  }
  return first;
}

void Network::release(const Chunk& first) {
  const Lock lock(*this);
  free(static_cast<std::uint32_t>(&first - chunks_));
}

void Network::free(std::uint32_t first) {
  for (std::uint32_t each = first; each != 0; --header_->chunks_in_use) {
    const std::uint32_t next = std::exchange(chunks_[each].next, header_->first_free);
    header_->first_free = std::exchange(each, next);
  }
}

void Network::remove(Rank rank, Fault fate) {
  const Lock lock(*this);
  Slot& slot = slots_[rank];
  if (slot.fate != Fault::none) return;
  slot.fate = fate;
  slot.alarm = kEndOfTime;
  ++header_->departures;
  while (slot.first_in_inbox != 0) {
    free(slot.first_in_inbox.exchange(chunks_[slot.first_in_inbox].next_in_inbox));
  }
  if (header_->holder == rank || header_->holder == kNobody) find_next_holder();
}

void Network::check_lifeline(Rank rank) {
  if (rank < 0 || rank >= size_ || rank == rank_) return;
  if (slots_[rank].fate != Fault::none || memory_->is_alive(rank)) return;
  remove(rank, slots_[rank].may_exit ? Fault::peer_left : Fault::peer_died);
}

Fault Network::fate_of(Rank rank) {
  if (slots_[rank].fate == Fault::none) return Fault::none;
  const Lock lock(*this);
  const bool all_here = slots_[rank].frames_in_flight == 0 && slots_[rank_].first_in_inbox == 0;
  return all_here ? slots_[rank].fate.load() : Fault::none;
}

}  // namespace minimpi::pretend
