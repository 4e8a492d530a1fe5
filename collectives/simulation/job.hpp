#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "collectives/execution.hpp"
#include "collectives/simulation/network.hpp"

namespace minimpi {

// A team for each rank of a virtual network.
class VirtualJob {
 public:
  VirtualJob(Rank size, VirtualNetwork::Options options, const Settings& settings,
             const PlainLog& log = {});

  Rank size() const { return static_cast<Rank>(teams_.size()); }
  VirtualNetwork& network() { return network_; }
  Team& team(Rank rank) { return teams_[static_cast<std::size_t>(rank)]; }

  // Runs one collective on all ranks. Throws the lowest rank's error, or Fault::deadline for a
  // deadlock.
  void run(const std::function<Call(Rank)>& call_of);

 private:
  VirtualNetwork network_;
  std::deque<Workspace> workspaces_;
  std::deque<Team> teams_;
};

}  // namespace minimpi
