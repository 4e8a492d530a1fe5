#pragma once

#include <chrono>
#include <deque>
#include <map>

#include "launcher/agent/pmi_decoy.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::launcher {

// Catches a rank that has loaded another MPI behind a wrapper such as `env -i`. Nothing of
// minirun's reaches such a process, so the agent has to look for it in /proc. The same goes for
// one on minimpi that the wrapper has also put into a PID namespace, as a container does.
//
// Only ranks that have not joined are looked at, and one at a time: a job's ranks mostly do the
// same, and to catch one is enough. So the cost does not grow with their number.
class ForeignWatch {
 public:
  ForeignWatch(EventLoop& loop, PmiDecoy::Caught caught);

  void on_start(Rank rank, pid_t process, const os::Environment& environment);
  // `member` is the process that has called MPI_Init. What it starts is a job of its own.
  void on_join(Rank rank, pid_t member);
  // A script may go on to run another program.
  void on_leave(Rank rank);

 private:
  struct Processes {
    pid_t first = 0;
    pid_t member = 0;
  };

  void look_later(std::chrono::nanoseconds last_cost);
  void look();

  PmiDecoy::Caught caught_;
  Timer timer_;
  std::map<Rank, Processes> ranks_;
  std::deque<Rank> unjoined_;  // the next to be looked at comes first
  std::chrono::steady_clock::time_point last_change_;
};

}  // namespace minimpi::launcher
