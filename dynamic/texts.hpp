#pragma once

// Collectives on strings whose lengths the receivers do not know. They use plain messages on a
// tree, so they open few connections and leave no state behind.

#include <functional>
#include <string>

#include "collectives/team.hpp"

namespace minimpi::dynamic {

// Returns the root's text.
std::string broadcast_text(Team& team, Rank root, std::string text);
// Returns all ranks' texts at the root, joined in no particular order.
std::string join_texts(Team& team, Rank root, std::string text);

// Gives a text to the leader of another group, and returns the one that it gives in turn.
using Swap = std::function<std::string(const std::string&)>;

// For leaders that can send each other messages already. Each finds the other as rank 0.
Swap swap_by_messages(Workspace& workspace, const Communicator& other_leader);

}  // namespace minimpi::dynamic
