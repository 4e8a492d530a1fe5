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

struct Event {
  enum class Type : std::uint8_t {
    // name: the call; number: tells threads apart; tag: the name of the calling program or
    // library, or 0 if unknown; size: the call's offset in it
    enter,
    leave,
    wrote,         // a frame; number: how many went to this peer before it
    read,          // a frame; number: how many came from this peer before it
    collective,    // name: the algorithm; the context and tag are the same on all its ranks
    communicator,  // name: what the program calls this context
    window,        // name: the window of the current call, and its lock; peer: the target
  };

  std::uint64_t time = 0;  // nanoseconds on the host's monotonic clock
  Type type{};
  std::uint8_t frame_kind = 0;
  std::uint16_t name = 0;  // where it starts among the buffer's names
  std::uint32_t number = 0;
  Rank peer = 0;
  Tag tag = 0;
  ContextId context = 0;
  std::uint64_t size = 0;
};

// The events follow it. When they do not all fit, the first half of the room keeps the earliest
// and the second half, as a ring, the latest.
struct TraceBuffer {
  std::atomic<std::uint64_t> recorded;
  std::uint64_t names_size;
  std::array<char, 1 << 16> names;  // each ends with a zero byte

  Event* events() { return reinterpret_cast<Event*>(this + 1); }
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

  static auto fields(auto& self) {
    return std::tie(self.rank, self.names, self.events, self.dropped, self.gap_at);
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

  static auto fields(auto& self) {
    return std::tie(self.command, self.ending, self.end_time, self.hosts, self.host_of,
                    self.recordings);
  }
};

// The clock of events.
std::int64_t now();

// `capacity` is how many events the buffer has room for.
Recording read_recording(Rank rank, TraceBuffer& buffer, std::uint64_t capacity);

}  // namespace minimpi::trace
