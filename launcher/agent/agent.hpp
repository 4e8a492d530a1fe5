#pragma once

// The agent starts one host's ranks, and ends them and whatever they have started. It is two
// processes, so that nothing is left whichever one is killed:
//
//   minirun [- ssh] - keeper - agent - ranks - their children
//
// The agent cleans up when its link to minirun closes or goes silent; the keeper, when the agent
// dies. Both adopt orphans, so no descendant can slip away.
//
// Ranks stay in the process group that they were started from, which may read the terminal. One of
// the two leaves it, to survive a SIGKILL to the whole group. On minirun's host that is the keeper,
// and it leaves the session too: as a parent in another group of the same session, it would make
// the kernel hang up on the stopped processes of an otherwise orphaned group as the job ends.

#include <string_view>

#include "runtime/net/event_loop.hpp"

namespace minimpi::launcher {

inline constexpr std::string_view kAgentOption = "--serve-as-agent";
// From SIGTERM to SIGKILL, unless the user has ended the job.
inline constexpr Milliseconds kFailureGrace{500};

// Turns this process into the keeper. `in` and `out` are the link to minirun.
[[noreturn]] void serve_as_agent(os::Descriptor in, os::Descriptor out, bool remote);

}  // namespace minimpi::launcher
