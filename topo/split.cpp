#include "topo/split.hpp"

#include <algorithm>

#include "collectives/execution.hpp"

namespace minimpi::topo {

std::vector<SplitChoice> gather_choices(Team& team, SplitChoice own) {
  std::vector<SplitChoice> choices(team.comm().size());
  run(team, {.kind = Collective::allgather,
             .send = {&own, sizeof own},
             .recv = {choices.data(), choices.size() * sizeof own}});
  return choices;
}

std::vector<Rank> ranks_with_color(std::span<const SplitChoice> choices, int color) {
  std::vector<Rank> ranks;
  ranks.reserve(choices.size());
  for (Rank rank = 0; rank < std::ssize(choices); ++rank) {
    if (choices[rank].color == color) ranks.push_back(rank);
  }
  std::ranges::sort(ranks, {}, [&](Rank rank) { return std::pair(choices[rank].key, rank); });
  return ranks;
}

}  // namespace minimpi::topo
