#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/envelope.hpp"

// A rank records its trace in a buffer: shared memory that its agent made, and reads when the job
// is over, however the rank ended. Only programs of one version meet in it, so it is no file
// format.
namespace minimpi::trace {

// Names the file that the rank maps.
inline constexpr const char* kTraceBufferVariable = "MINIRUN_TRACE_BUFFER";

// One thing that a rank did. The type says which of the other fields matter. Peers are ranks of the
// job, and a collective is named by a context and a tag, which are the same on all its ranks.
struct Event {
  enum class Type : std::uint8_t {
    // Calls.
    thread,  // number: the thread that makes the events from here on
    // name: the call; number: its thread; tag: the name of the calling program or library, or 0 if
    // unknown; size: the call's offset in it
    enter,
    leave,   // number: the call's thread
    window,  // name: the window of the current call, and its lock; peer: the target

    // What the current call does, with its peer, tag, context and size.
    starts_send,
    starts_receive,
    ends_send,
    ends_receive,
    gives_operand,  // to a collective; peer: the root, or negative
    accesses,       // a window or a file

    // Frames, with their envelope. number: how many came before it between these two ranks.
    wrote,  // name: the low bits of its ticket, if it opens a send that needs an answer
    read,
    link,  // to a peer; size: its eager limit

    // Collectives.
    // name: the algorithm; kind: its Collective; number: whether it blocks; peer: the first
    // member; size: the context of the collective that this is a phase of, or else its own
    collective,
    restarts,         // a persistent one; number: how often so far; peer: the first member
    received,         // its algorithm has taken a message from this peer
    resumed,          // its algorithm goes on, and may use the messages that it has taken
    ends_collective,  // the current call completes one that did not block

    awaited,       // `number` ranks from `peer` on, through shared memory
    communicator,  // name: what the program calls this context

    // The rank begins another run, such as a script's next program, which counts its frames and
    // collectives anew.
    next_run,
  };

  std::uint64_t time = 0;  // nanoseconds on the host's monotonic clock
  Type type{};
  std::uint8_t kind = 0;   // of a frame, a FrameKind
  std::uint16_t name = 0;  // where it starts among the buffer's names
  std::uint32_t number = 0;
  Rank peer = 0;
  Tag tag = 0;
  ContextId context = 0;
  std::uint64_t size = 0;
};

// The sums over all calls of one function from one place, which hold however many events are lost.
struct CallTotal {
  std::uint16_t name = 0;
  std::uint16_t object = 0;  // the name of the calling program or library, or 0 if unknown
  std::uint64_t offset = 0;  // of the call in it
  std::uint64_t calls = 0;
  std::int64_t time = 0;
  std::uint64_t bytes = 0;  // that the calls were given to send, or to access

  static auto fields(auto& self) {
    return std::tie(self.name, self.object, self.offset, self.calls, self.time, self.bytes);
  }
};

// The events follow it. When they do not all fit, the first half of the room keeps the earliest
// and the second half, as a ring, the latest.
struct TraceBuffer {
  std::atomic<std::uint64_t> recorded;
  std::uint64_t runs;
  std::uint64_t names_size;
  std::array<char, 1 << 16> names;  // each ends with a zero byte
  std::uint64_t totals_size;
  std::array<CallTotal, 1 << 10> totals;

  Event* events() { return reinterpret_cast<Event*>(this + 1); }
  // Where the next event goes, in room for `capacity` of them.
  std::uint64_t next_place(std::uint64_t capacity) const {
    const std::uint64_t half = capacity / 2;
    return recorded < capacity ? recorded.load() : half + (recorded - half) % (capacity - half);
  }
  static std::size_t bytes_for(std::uint64_t events) {
    return sizeof(TraceBuffer) + events * sizeof(Event);
  }
};

// What was on a buffer.
struct Recording {
  Rank rank = 0;
  std::string names;
  std::string events;  // Events in order, as bytes
  std::uint64_t dropped = 0;
  std::uint64_t gap_at = 0;  // how many events precede those dropped
  std::vector<CallTotal> totals;
  std::uint64_t runs = 0;

  static auto fields(auto& self) {
    return std::tie(self.rank, self.names, self.events, self.dropped, self.gap_at, self.totals,
                    self.runs);
  }
};

// What minirun hands to `minimpi render`.
struct JobRecording {
  // A host's clock showed `theirs` when minirun's showed `ours`.
  struct ClockReading {
    std::int64_t ours = 0;
    std::int64_t theirs = 0;

    static auto fields(auto& self) { return std::tie(self.ours, self.theirs); }
  };
  struct Host {
    std::string name;
    ClockReading early;
    ClockReading late;

    static auto fields(auto& self) { return std::tie(self.name, self.early, self.late); }
  };

  std::string command;
  std::string ending;  // empty if the job succeeded
  std::int64_t end_time = 0;
  std::vector<Host> hosts;
  std::vector<std::size_t> host_of;
  std::vector<Recording> recordings;
  std::vector<Rank> outlived;  // ranks that died while the job went on; one may be listed twice

  static auto fields(auto& self) {
    return std::tie(self.command, self.ending, self.end_time, self.hosts, self.host_of,
                    self.recordings, self.outlived);
  }
};

// The clock of events.
std::int64_t now();

// `capacity` is how many events the buffer has room for.
Recording read_recording(Rank rank, TraceBuffer& buffer, std::uint64_t capacity);

}  // namespace minimpi::trace
