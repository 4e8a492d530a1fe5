#pragma once

#include <span>
#include <vector>

#include "collectives/team.hpp"

// Splitting a communicator: every rank learns every choice, and works out its own part.
namespace minimpi::topo {

struct SplitChoice {
  int color;
  int key;
};

// Every rank's choice, by rank. It is a blocking collective.
std::vector<SplitChoice> gather_choices(Team& team, SplitChoice own);

// Who chose this color, in order of key and then of rank.
std::vector<Rank> ranks_with_color(std::span<const SplitChoice> choices, int color);

}  // namespace minimpi::topo
