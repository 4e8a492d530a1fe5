#include "runtime/communicator.hpp"

#include <algorithm>
#include <unordered_map>

namespace minimpi {

Communicator Communicator::view(std::span<const Rank> ranks, ContextId context) const {
  std::vector<Rank> members;
  members.reserve(ranks.size());
  for (const Rank rank : ranks) members.push_back(job_rank(rank));
  const auto own = std::find(ranks.begin(), ranks.end(), rank_) - ranks.begin();
  return {*engine_, engine_->make_members(std::move(members)), static_cast<Rank>(own), context};
}

std::vector<int> Communicator::hosts() const {
  std::unordered_map<int, int> numbers;
  std::vector<int> hosts;
  for (const Rank peer : job_ranks_) {
    hosts.push_back(numbers.try_emplace(engine_->host_of(peer), numbers.size()).first->second);
  }
  return hosts;
}

bool Communicator::spans_jobs() const {
  return std::ranges::any_of(job_ranks_, [&](Rank peer) { return peer >= engine_->job().size; });
}

}  // namespace minimpi
