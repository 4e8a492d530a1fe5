#pragma once

#include "collectives/workspace.hpp"

namespace minimpi {

// What a rank tells the others as it finalizes.
struct ClosingState {
  bool stays = false;             // it goes on using the job, through a session
  bool expects_messages = false;  // it has receives that nothing has matched yet
};

// The barrier that ends a job. Returns whether any rank stays. At a rank that expects messages,
// every one whose send had completed before the barrier has then arrived.
//
// It uses plain messages on a tree, whatever the settings say, and so opens the fewest connections.
bool closing_barrier(Workspace& workspace, const Communicator& world, ClosingState own);

}  // namespace minimpi
