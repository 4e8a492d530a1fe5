#pragma once

#include <array>
#include <memory>

#include "collectives/selection/selector.hpp"
#include "collectives/shared/team_regions.hpp"

namespace minimpi::shared {

// A team's ranks, grouped by host.
struct Levels {
  explicit Levels(Team& team);

  // Hosts are numbered in order of their leaders, and a host's leader is its lowest rank.
  struct Position {
    Rank host;
    Rank rank_in_host;
  };
  std::vector<Position> positions;  // by rank in the team
  std::vector<Rank> first_of_host;  // how many ranks earlier hosts have; one more for the end

  Rank own_leader;
  std::optional<Team> host;
  std::optional<Team> leaders;  // only leaders have it
  CallQueue queue;
};

// What a team, or a persistent collective, keeps between calls. Each part is made when first used.
struct State final : Attachment {
  static State& in(std::unique_ptr<Attachment>& attachment) {
    if (!attachment) [[unlikely]] {
      attachment = std::make_unique<State>();
    }
    return static_cast<State&>(*attachment);
  }

  std::array<std::unique_ptr<TeamRegions>, 2> regions;  // by size_class
  std::unique_ptr<Levels> levels;
};

}  // namespace minimpi::shared
