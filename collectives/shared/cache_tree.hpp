#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/envelope.hpp"
#include "runtime/os/cpu_location.hpp"

// A tree over the ranks of one host that follows the hardware. Ranks that share a last-level cache
// form a group, whose first rank leads it. The leaders of one socket form a group in turn, and so
// on until a few are left: the top group, which has no leader. For 2 sockets of 8 caches of 8
// cores:
//
//   top       0                                 64
//   socket    0         8          ... 56       64 72 ... 120
//   cache     0 1 .. 7  8 9 .. 15  ...
//
// So most cache lines move between close cores, and no rank reads more than a few dozen.
namespace minimpi::shared {

// A larger cache domain or socket is split into several groups.
inline constexpr std::size_t kLargestGroup = 16;
// The members of the top group all read each other, which saves a step up and a step down.
inline constexpr std::size_t kLargestTopGroup = 8;

// One rank's position in the tree.
struct CacheTree {
  std::vector<std::vector<Rank>> led_groups;  // smallest scope first; each starts with this rank
  std::optional<Rank> parent;                 // none in the top group
  std::vector<Rank> top;
};

// `locations` says where each rank runs.
CacheTree tree_by_location(Rank rank, std::span<const os::CpuLocation> locations);

// For reductions whose result depends on the order of operands. Every subtree is an aligned block
// of ranks whose length is a power of two, so combining each group pairwise gives the documented
// order over all ranks. It is the tree above if ranks fill caches of such a size in order.
CacheTree tree_in_rank_order(Rank rank, std::span<const os::CpuLocation> locations);

}  // namespace minimpi::shared
