#pragma once

// The agent starts one host's ranks, and ends them and whatever they have started. It is two
// processes, so that nothing is left whichever one is killed:
//
//   minirun [- ssh] - reaper - agent - ranks - their children
//
// The agent cleans up when its link to minirun closes or goes silent; the reaper, when the agent
// dies. Both adopt orphans, so no descendant can slip away.
//
// Ranks stay in the process group that they were started from, so that they can read the terminal.
// One of the two processes leaves that group, to survive a SIGKILL to all of it: the agent on a
// remote host, and the reaper on minirun's. The reaper leaves the session too. Otherwise the end of
// the job could orphan the group, and the kernel sends SIGHUP to a newly orphaned group that has a
// stopped process, which might be one of the user's other programs.

#include <string>
#include <string_view>
#include <vector>

#include "runtime/net/event_loop.hpp"

namespace minimpi::launcher {

inline constexpr std::string_view kAgentOption = "--serve-as-agent";
// From SIGTERM to SIGKILL, unless the user has ended the job.
inline constexpr Milliseconds kFailureGrace{500};
// A remote agent or relay learns the job's own limit on silence only with its plan.
inline constexpr Milliseconds kWaitForPlan{25000};

// Sets minirun's variables, NAME=value, in this process, from which ranks inherit them.
void adopt_environment(const std::vector<std::string>& assignments);

// Turns this process into the reaper. `in` and `out` are the link to minirun.
[[noreturn]] void serve_as_agent(os::Descriptor in, os::Descriptor out, bool remote);

}  // namespace minimpi::launcher
