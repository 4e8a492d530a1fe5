#include "collectives/shared/cache_tree.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace minimpi::shared {
namespace {

// Maps a location to a value that is equal throughout its cache domain, its socket or its host.
using Scope = os::CpuLocation (*)(os::CpuLocation);
os::CpuLocation its_cache(os::CpuLocation location) { return location; }
os::CpuLocation its_socket(os::CpuLocation location) { return {location.socket, 0}; }
os::CpuLocation its_host(os::CpuLocation /*location*/) { return {}; }

// Adds a level: cuts `members` into groups that stay within a scope, and returns their leaders.
std::vector<Rank> add_level(CacheTree& tree, Rank rank, std::span<const Rank> members,
                            std::span<const os::CpuLocation> locations, Scope scope) {
  std::vector<Rank> leaders;
  while (!members.empty()) {
    const Rank leader = members.front();
    std::size_t size = 1;
    while (size < std::min(members.size(), kLargestGroup) &&
           scope(locations[members[size]]) == scope(locations[leader])) {
      ++size;
    }
    const std::span<const Rank> group = members.first(size);
    if (rank != leader && std::ranges::count(group, rank) != 0) tree.parent = leader;
    if (rank == leader && size > 1) tree.led_groups.emplace_back(group.begin(), group.end());
    leaders.push_back(leader);
    members = members.subspan(size);
  }
  return leaders;
}

// The most ranks in any one scope, rounded down to a power of two.
Rank aligned_block(std::span<const os::CpuLocation> locations, Scope scope) {
  std::map<os::CpuLocation, unsigned> ranks_in;
  unsigned most = 0;
  for (const os::CpuLocation location : locations)
    most = std::max(most, ++ranks_in[scope(location)]);
  return static_cast<Rank>(std::bit_floor(most));
}

}  // namespace

CacheTree tree_by_location(Rank rank, std::span<const os::CpuLocation> locations) {
  std::vector<Rank> members(locations.size());
  std::iota(members.begin(), members.end(), 0);
  std::ranges::stable_sort(members, {}, [&](Rank member) { return locations[member]; });

  CacheTree tree;
  for (const Scope scope : {its_cache, its_socket, its_host}) {
    while (members.size() > kLargestTopGroup) {
      std::vector<Rank> leaders = add_level(tree, rank, members, locations, scope);
      if (leaders.size() == members.size()) break;
      members = std::move(leaders);
    }
  }
  tree.top = std::move(members);
  return tree;
}

CacheTree tree_in_rank_order(Rank rank, std::span<const os::CpuLocation> locations) {
  const Rank per_cache = aligned_block(locations, its_cache);
  const Rank per_socket = aligned_block(locations, its_socket);
  std::vector<os::CpuLocation> in_order;
  for (Rank member = 0; member < std::ssize(locations); ++member)
    in_order.push_back({member / per_socket, member / per_cache});
  return tree_by_location(rank, in_order);
}

}  // namespace minimpi::shared
