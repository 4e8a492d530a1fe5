#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "runtime/protocol/frame.hpp"

namespace minimpi::trace {

struct JobRecording;

// A run, real or simulated, ready to be shown. Times are nanoseconds from its start.
struct Timeline {
  static constexpr std::int64_t kNone = -1;

  struct Lane {
    std::string name;
    std::uint64_t dropped = 0;  // events, all between the two times
    std::int64_t gap_start = 0;
    std::int64_t gap_end = 0;
  };

  // Names are indexes into `names`.
  struct Call {
    Rank rank = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::int64_t name = 0;
    std::int64_t algorithm = kNone;
    std::int64_t collective = kNone;  // the same for each rank's part in one collective
    std::int64_t late = 0;            // how much of it was spent before `late_peer` had begun
    Rank late_peer = 0;
    bool unfinished = false;
    std::int64_t window = kNone;  // of a one-sided call, with its target and its lock
    std::int64_t place = kNone;   // where the program made it, such as "ring.c:31"
  };

  struct Arrow {
    Rank from = 0;
    Rank to = 0;
    std::int64_t sent = 0;
    std::int64_t arrived = kNone;
    FrameKind kind = FrameKind::eager;
    std::uint64_t bytes = 0;
    Tag tag = 0;
    std::int64_t communicator = kNone;
    std::int64_t collective = kNone;
  };

  std::string title;
  std::string ending;  // empty if the job succeeded
  std::vector<std::string> names;
  std::vector<Lane> lanes;
  std::vector<Call> calls;    // by rank, and then by start
  std::vector<Arrow> arrows;  // by the time sent
};

// Aligns the hosts' clocks, pairs each frame's two ends, and finds who waited for whom.
Timeline assemble(const JobRecording& job);

// One self-contained HTML page.
void write_page(const Timeline& timeline, std::FILE* file);
// The Chrome trace format, which Perfetto opens.
void write_chrome_trace(const Timeline& timeline, std::FILE* file);

}  // namespace minimpi::trace
