#include "runtime/communicator.hpp"

#include <algorithm>

namespace minimpi {

Communicator Communicator::view(std::span<const Rank> ranks, ContextId context) const {
  auto members = std::make_shared<std::vector<Rank>>();
  members->reserve(ranks.size());
  for (const Rank rank : ranks) members->push_back(job_rank(rank));
  const auto own = std::find(ranks.begin(), ranks.end(), rank_) - ranks.begin();
  return {*engine_, std::move(members), static_cast<Rank>(own), context};
}

}  // namespace minimpi
