#pragma once

#include <array>
#include <atomic>
#include <limits>
#include <optional>

#include "runtime/pretend/setup.hpp"
#include "runtime/protocol/frame.hpp"
#include "runtime/shared_memory.hpp"

namespace minimpi::pretend {

inline constexpr double kEndOfTime = std::numeric_limits<double>::infinity();

// Whether a frame of this kind holds the program's bytes. Only those queue at ports.
constexpr bool holds_data(FrameKind kind) {
  return kind == FrameKind::eager || kind == FrameKind::eager_sync || kind == FrameKind::data ||
         kind == FrameKind::request;
}

// One rank's view of the pretend network: a discrete-event simulation that lies in the memory which
// all ranks share, and that they run together.
//
// One rank at a time has the turn. When it has to wait, it sets an alarm and works through the
// events in order of time, until an alarm rings or a frame arrives. That rank has the next turn.
// So no rank acts before all that could have reached it has done so.
class Network {
 public:
  // Frames lie in chains of these. The fields before `bytes` matter only in the first.
  struct Chunk {
    static constexpr std::size_t kBytes = 15 * kPieceGranule;

    Frame frame;
    Rank from;
    Rank to;
    std::uint64_t sequence;  // how many frames came before it between these two ranks
    double arrived;
    std::uint32_t next_in_inbox;
    std::uint32_t next;  // of this frame, or of the free ones; chunks are numbered from 1
    alignas(kPieceGranule) std::array<std::byte, kBytes> bytes;
  };

  // `memory` is null in a job of one rank.
  Network(const Setup& setup, Rank rank, Rank size, SharedMemory* memory);

  // What the real monotonic clock showed at virtual time 0, in nanoseconds.
  std::int64_t epoch() const;
  // The time of the latest turn, and its number.
  double time() const;
  std::uint64_t turns() const;
  // Whether nobody has the turn, and nothing is left to happen.
  bool is_idle() const;

  // Asks for the next turn at `alarm`, or when a frame arrives before that.
  void pass_turn(double alarm);
  // The time of the turn that this rank has been given since it last asked, if any.
  std::optional<double> take_turn();
  // Lets the others go on without the rank that has turn number `turn`, if they have anything to
  // do; its helper thread may stand in for it. Returns that rank if this is the job's first time.
  std::optional<Rank> skip_holder(std::uint64_t turn);
  // This rank gets no turn until it asks for one.
  void step_aside();
  Rank holder() const;

  // Copies a frame in, and returns when its last byte will have left; or nothing, if there is no
  // room. `delay` adds to its latency.
  std::optional<double> send(Rank to, std::uint64_t sequence, const Frame& frame,
                             const Payload& body, double ready, double delay);
  // The next frame that had arrived by that time, or null. The caller releases it.
  const Chunk* receive(double time);
  const Chunk* after(const Chunk& chunk) const { return &chunks_[chunk.next]; }
  void release(const Chunk& first);

  // Takes a rank out of the simulation, unless it is out already.
  void remove(Rank rank, Fault fate);
  // Does so if its process has ended.
  void check_lifeline(Rank rank);
  void allow_exit(bool allowed);
  // Fault::none until the rank is gone, and this one has received all that it sent.
  Fault fate_of(Rank rank);
  Rank departures() const;

 private:
  struct Header;
  struct Slot;
  struct Event;
  class Lock;

  std::size_t capacity() const;
  Port& port(const Chunk& frame, Rank end);
  std::uint32_t allocate(std::size_t chunks);
  void free(std::uint32_t first);
  void schedule(const Event& event);
  void find_next_holder();
  void take_earliest_event();
  void give_turn(Rank rank, double time);

  const Setup& setup_;
  Rank rank_;
  Rank size_;
  SharedMemory* memory_;
  os::Mapping private_memory_;
  Header* header_;
  Slot* slots_;    // by rank
  Event* events_;  // a heap, with the earliest first
  Chunk* chunks_;
};

}  // namespace minimpi::pretend
