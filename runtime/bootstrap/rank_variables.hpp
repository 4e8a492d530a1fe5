#pragma once

// A wrapper such as `env -i` removes the variables by which a rank finds its job, and each rank
// would then run as a job of its own. So an agent keeps a copy of them in a file with no name. Such
// a rank finds the agent among its ancestors, and opens the file through /proc, which the kernel
// allows only to the same user.

#include "runtime/os/process.hpp"

namespace minimpi {

inline constexpr const char* kAgentProcessName = "minirun-agent";

// The agent's side.
class RankVariables {
 public:
  // Starts a rank, and keeps its MINIRUN_ and MINIMPI_ variables.
  os::Spawned spawn(const os::Command& command);

 private:
  os::Descriptor file_;  // entries of "PID NAME=value", each ended by a NUL
};

// Sets those of its rank's variables that this process lacks. Does nothing if it does not descend
// from an agent, and throws if it does but cannot tell from which rank.
void recover_rank_variables();

}  // namespace minimpi
