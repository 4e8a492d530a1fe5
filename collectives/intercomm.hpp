#pragma once

#include "collectives/team.hpp"

// An intercommunicator joins two disjoint groups of ranks. In its collectives, each group gets the
// data of the other. They run on a team that has both groups, one after the other.
namespace minimpi {

// The roots that the ranks of the root's own group give. The other group gives the root's rank.
inline constexpr Rank kThisRankIsRoot = -4;
inline constexpr Rank kAnotherRankIsRoot = -3;

// The ranks of both groups, under the context of `own`. Both groups get the same order.
Communicator both_groups(const Communicator& own, const Members& remote);

// The two groups, as one rank sees them.
struct Sides {
  Sides(Workspace& workspace, const Communicator& own, const Members& remote);

  // Where each group begins among both_groups().
  Rank local_start;
  Rank remote_start;
  Team local;
};

// Has a call run between the two groups. It may be any collective but a scan, and needs only the
// payloads that matter to this rank. Blocks are counted by the remote group, except in a
// reduce-scatter.
void route_between(Sides& sides, Call& call);

}  // namespace minimpi
