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

  // The calls of one thread. Lane r belongs to the first thread of rank r, and others follow.
  struct Lane {
    std::string name;
    Rank rank = 0;
    std::uint64_t dropped = 0;  // events, all between the two times
    std::int64_t gap_start = 0;
    std::int64_t gap_end = 0;
    std::int64_t in_calls = 0;
    std::int64_t late = 0;    // the sum over its calls
    std::int64_t caused = 0;  // waiting in other lanes, also through a chain of waiting ranks
    bool died = false;        // at some time after its last event, while the job went on
  };

  // Names are indexes into `names`.
  struct Call {
    std::int32_t lane = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::int64_t name = 0;
    std::int64_t algorithm = kNone;
    std::int64_t collective = kNone;  // the same for each rank's part in one collective
    // It needed something from `late_peer`, which could not come until `late_origin` had begun its
    // call, `late` after this one. The two differ if a collective passes the delay on.
    std::int64_t late = 0;
    Rank late_peer = 0;
    Rank late_origin = 0;
    bool unfinished = false;
    std::int64_t window = kNone;  // of a one-sided call, with its target and its lock
    std::int64_t place = kNone;   // where the program made it, such as "ring.c:31"
  };

  // A send or receive that a call starts or completes, its part in a collective, or its access to
  // a window or a file.
  struct Transfer {
    enum class Role : std::uint8_t {
      send,
      receive,
      completed_send,
      completed_receive,
      operand,
      access
    };

    std::int64_t call = 0;
    Role role = Role::send;
    Rank peer = 0;  // or the root; negative for any or none
    Tag tag = 0;
    std::uint64_t bytes = 0;
  };

  struct Arrow {
    std::int32_t from = 0;  // a lane
    std::int32_t to = 0;
    std::int64_t sent = 0;
    std::int64_t arrived = kNone;
    FrameKind kind = FrameKind::eager;
    std::uint64_t bytes = 0;  // of a request to send, those of the message that it announces
    Tag tag = 0;
    std::int64_t communicator = kNone;
    std::int64_t collective = kNone;
    std::int64_t phase = kNone;  // such as "reduce by binomial", if it is not the whole collective
    std::int32_t round = 0;      // of its collective, from 1
    std::int64_t call = kNone;   // during which it was written
    std::int64_t eager_limit = kNone;
  };

  // All calls of one function from one place, over all ranks, with those whose events were dropped.
  struct Total {
    std::int64_t name = 0;
    std::int64_t place = kNone;
    std::uint64_t calls = 0;
    std::int64_t time = 0;
    std::uint64_t bytes = 0;
  };

  std::string title;
  std::string finding;         // what matters most about the run, in a few sentences
  std::string ending;          // empty if the job succeeded
  std::int64_t rank_time = 0;  // from each lane's first call to its last, added up
  std::vector<std::string> names;
  std::vector<Lane> lanes;
  std::vector<Call> calls;          // by rank, and then by start
  std::vector<Transfer> transfers;  // by call
  std::vector<Arrow> arrows;        // by the time sent
  std::vector<Total> totals;
};

// Aligns the hosts' clocks, pairs each frame's two ends, and finds who waited for whom.
Timeline assemble(const JobRecording& job);

// One self-contained HTML page.
void write_page(const Timeline& timeline, std::FILE* file);
// The Chrome trace format, which Perfetto opens.
void write_chrome_trace(const Timeline& timeline, std::FILE* file);

}  // namespace minimpi::trace
