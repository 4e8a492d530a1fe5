#pragma once

#include "dynamic/texts.hpp"
#include "runtime/runtime.hpp"

// How two groups of processes come to share an intercommunicator, whether they lie in one job or in
// several. Each group has a leader, and at first only the two leaders can talk.
namespace minimpi::dynamic {

struct Meeting {
  ContextId context;  // new, and the same in both groups
  Members remote;
};

// All members of both groups call it. `swap` matters only at the leader.
Meeting meet(Runtime& runtime, Team& local, Rank leader, const Swap& swap);

}  // namespace minimpi::dynamic
