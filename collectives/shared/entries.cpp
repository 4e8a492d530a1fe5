#include "collectives/shared/entries.hpp"

#include <algorithm>

#include "collectives/shared/algorithms.hpp"
#include "collectives/shared/team_regions.hpp"

namespace minimpi::shared {
namespace {

bool fits_regions(const Situation& now) {
  return now.distribution == RankDistribution::one_host && now.size <= kMaxRanks &&
         now.unit <= kMinPiece;
}
bool fits_one_slot(const Situation& now) { return fits_regions(now) && now.bytes <= kMaxSlot; }
bool has_two_levels(const Situation& now) {
  return now.distribution == RankDistribution::mixed && now.commutative;
}
bool in_any_case(const Situation& /*now*/) { return true; }
bool host_by_host(const Situation& now) { return !now.reproducible; }

constexpr Precondition kOneHost{"at most 256 ranks, all on one host", fits_regions};
constexpr Precondition kOneHostReducing{
    "at most 256 ranks, all on one host, and elements of at most 1 KiB", fits_regions};
constexpr Precondition kOneHostOneSlot{
    "at most 256 ranks, all on one host, and a result of at most 480 KiB", fits_one_slot};
constexpr Precondition kHosts{"several hosts, one of them with several ranks", has_two_levels};
constexpr Precondition kHostsReducing{
    "a commutative operation and several hosts, one of them with several ranks", has_two_levels};

template <Pattern kPattern>
constexpr Algorithm slots(Collective collective) {
  return {collective,
          kFirstSharedId,
          "shared_slots",
          move_through_slots<kPattern>,
          "1 round; each byte is copied in once, and out once for each reader",
          kOneHost};
}
constexpr Algorithm flat(Collective collective) {
  return {collective,
          kFirstSharedId,
          "shared_flat",
          reduce_flat,
          "1 round; a rank that gets a result combines up to (P-1) m",
          kOneHostReducing,
          in_any_case};
}
constexpr Algorithm sliced(Collective collective, std::string_view cost) {
  return {collective, kFirstSharedId + 1, "shared_sliced", reduce_sliced,
          cost,       kOneHostReducing,   in_any_case};
}
constexpr Algorithm blocks(Collective collective) {
  return {collective,
          kFirstSharedId + 2,
          "shared_blocks",
          scan_blocks,
          "up to log P rounds; a rank combines up to m log P",
          kOneHostReducing,
          in_any_case};
}
constexpr Algorithm hierarchical(Collective collective, Procedure procedure, std::string_view cost,
                                 Precondition needs) {
  return {collective, kFirstSharedId + 3, "shared_hierarchical", procedure, cost,
          needs,      in_any_case};
}
constexpr Algorithm two_level(Collective collective, Procedure procedure, std::string_view cost) {
  const bool reduces = collective == Collective::reduce || collective == Collective::allreduce;
  return {collective,
          kFirstSharedId + 10,
          "two_level",
          procedure,
          cost,
          reduces ? kHostsReducing : kHosts,
          reduces ? host_by_host : nullptr};
}

constexpr std::string_view kSlicedOnce = "1 round; each rank combines (P-1) m/P";
constexpr std::string_view kSlicedTwice = "2 rounds; each rank combines (P-1) m/P";

constexpr Algorithm kSharedAlgorithms[] = {
    {Collective::barrier, kFirstSharedId, "shared_flags", barrier_flags,
     "1 round; each rank writes one flag and reads P-1", kOneHost},
    slots<Pattern::bcast>(Collective::bcast),
    slots<Pattern::gather>(Collective::gather),
    slots<Pattern::gather>(Collective::gatherv),
    slots<Pattern::scatter>(Collective::scatter),
    slots<Pattern::scatter>(Collective::scatterv),
    slots<Pattern::allgather>(Collective::allgather),
    slots<Pattern::allgather>(Collective::allgatherv),
    slots<Pattern::alltoall>(Collective::alltoall),
    slots<Pattern::alltoall>(Collective::alltoallv),
    slots<Pattern::alltoall>(Collective::alltoallw),
    flat(Collective::reduce),
    flat(Collective::allreduce),
    flat(Collective::scan),
    flat(Collective::exscan),
    sliced(Collective::reduce, kSlicedTwice),
    sliced(Collective::allreduce, kSlicedTwice),
    sliced(Collective::reduce_scatter, kSlicedOnce),
    sliced(Collective::reduce_scatter_block, kSlicedOnce),
    blocks(Collective::scan),
    blocks(Collective::exscan),
    hierarchical(Collective::barrier, barrier_hierarchical,
                 "up and down a tree of caches and sockets; about 2P flags are read in all",
                 kOneHost),
    hierarchical(Collective::allgather, allgather_hierarchical,
                 "up and down a tree of caches and sockets; about 2P slots are read in all",
                 kOneHostOneSlot),
    hierarchical(Collective::reduce, reduce_hierarchical,
                 "up a tree of caches and sockets; a leader combines up to 15m for each level",
                 kOneHostReducing),
    hierarchical(
        Collective::allreduce, reduce_hierarchical,
        "up and down a tree of caches and sockets; a leader combines up to 15m for each level",
        kOneHostReducing),
    two_level(Collective::barrier, barrier_two_level, "2 barriers in each host, 1 among leaders"),
    two_level(Collective::bcast, bcast_two_level, "a bcast among leaders, and one in each host"),
    two_level(Collective::allgather, allgather_two_level,
              "a gather and a bcast in each host, an allgatherv among leaders"),
    two_level(Collective::reduce, reduce_two_level, "a reduce in each host, and one among leaders"),
    two_level(Collective::allreduce, allreduce_two_level,
              "a reduce and a bcast in each host, an allreduce among leaders"),
};

constexpr std::size_t kKiB = 1024;

bool is_crowded(const Situation& now) { return now.crowded; }
// Without one, combining costs more than copying, and is better shared out.
bool has_kernel(const Situation& now) { return !now.user_operation; }
bool has_cpus(const Situation& now) { return !now.crowded; }

// Where all ranks read each other, the cache lines that cross between cores grow as P^2. Up to 16
// cores that is still quicker than the extra rounds of a tree.
bool has_many_cores(const Situation& now) { return std::min(now.size, now.cpus) > 16; }
// The same, for a call that has no more than this many bytes for each rank.
template <std::size_t kBytes>
bool has_many_short_blocks(const Situation& now) {
  return has_many_cores(now) && now.bytes <= kBytes * static_cast<std::size_t>(now.size);
}

// Where ranks meet in every step and outnumber the CPUs, each step costs a context switch.
constexpr Tuning kFewSteps{.segment_size = kMaxSlot};
// Readers start while the writer is still copying.
constexpr Tuning kShortSteps{.segment_size = 64 * kKiB};

constexpr BuiltInRule kSharedRules[] = {
    {Collective::barrier, kAnySize, kAnyBytes, "shared_hierarchical", {}, has_many_cores},
    {Collective::allgather,
     kAnySize,
     kAnyBytes,
     "shared_hierarchical",
     {},
     has_many_short_blocks<32>},
    {Collective::reduce, kAnySize, 16 * kKiB, "shared_hierarchical", {}, has_many_cores},
    {Collective::allreduce, kAnySize, 2 * kKiB, "shared_hierarchical", {}, has_many_cores},
    {Collective::allreduce,
     kAnySize,
     kAnyBytes,
     "shared_hierarchical",
     {},
     has_many_short_blocks<64>},

    {Collective::barrier, kAnySize, kAnyBytes, "shared_flags"},

    {Collective::bcast, kAnySize, kAnyBytes, "shared_slots", kShortSteps, has_cpus},
    {Collective::bcast, kAnySize, kAnyBytes, "shared_slots"},
    {Collective::gather, kAnySize, kAnyBytes, "shared_slots", kShortSteps, has_cpus},
    {Collective::gather, kAnySize, kAnyBytes, "shared_slots"},
    {Collective::gatherv, kAnySize, kAnyBytes, "shared_slots", kShortSteps, has_cpus},
    {Collective::gatherv, kAnySize, kAnyBytes, "shared_slots"},
    // Every rank reads a little of each slot, so with many ranks long blocks do better as messages.
    {Collective::scatter, 4, kAnyBytes, "shared_slots", kShortSteps, has_cpus},
    {Collective::scatter, 8, kAnyBytes, "shared_slots", kFewSteps},
    {Collective::scatter, kAnySize, kMaxSlot, "shared_slots", kFewSteps},
    {Collective::scatterv, 4, kAnyBytes, "shared_slots", kShortSteps, has_cpus},
    {Collective::scatterv, 8, kAnyBytes, "shared_slots", kFewSteps},

    {Collective::allgather, kAnySize, kAnyBytes, "shared_slots"},
    {Collective::allgatherv, kAnySize, kAnyBytes, "shared_slots"},
    {Collective::alltoall, 2, kAnyBytes, "shared_slots"},
    {Collective::alltoall, kAnySize, kAnyBytes, "shared_slots", kFewSteps},
    {Collective::alltoallv, 2, kAnyBytes, "shared_slots"},
    {Collective::alltoallv, kAnySize, kAnyBytes, "shared_slots", kFewSteps},
    {Collective::alltoallw, 2, kAnyBytes, "shared_slots"},
    {Collective::alltoallw, kAnySize, kAnyBytes, "shared_slots", kFewSteps},

    {Collective::reduce, 2, kAnyBytes, "shared_flat", kShortSteps},
    {Collective::reduce, kAnySize, 16 * kKiB, "shared_flat"},
    {Collective::reduce, 16, 256 * kKiB, "shared_flat", {}, is_crowded},
    {Collective::reduce, kAnySize, kAnyBytes, "shared_sliced", kFewSteps},
    {Collective::allreduce, 2, 64 * kKiB, "shared_flat"},
    {Collective::allreduce, 2, kAnyBytes, "shared_flat", kFewSteps, has_kernel},
    {Collective::allreduce, 4, 32 * kKiB, "shared_flat"},
    {Collective::allreduce, 16, 12 * kKiB, "shared_flat", {}, is_crowded},
    {Collective::allreduce, 16, 4 * kKiB, "shared_flat"},
    {Collective::allreduce, kAnySize, 2 * kKiB, "shared_flat"},
    {Collective::allreduce, kAnySize, kAnyBytes, "shared_sliced", kFewSteps},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "shared_sliced", kFewSteps},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "shared_sliced", kFewSteps},

    {Collective::scan, 3, kAnyBytes, "shared_flat"},
    {Collective::scan, kAnySize, kAnyBytes, "shared_blocks"},
    {Collective::exscan, 3, kAnyBytes, "shared_flat"},
    {Collective::exscan, kAnySize, kAnyBytes, "shared_blocks"},

    {Collective::barrier, kAnySize, kAnyBytes, "two_level"},
    {Collective::bcast, kAnySize, kAnyBytes, "two_level"},
    {Collective::allgather, kAnySize, 4096 * kKiB, "two_level"},
    {Collective::reduce, kAnySize, kAnyBytes, "two_level", {.segment_size = 512 * kKiB}},
    {Collective::allreduce, kAnySize, kAnyBytes, "two_level", {.segment_size = 512 * kKiB}},
};

}  // namespace
}  // namespace minimpi::shared

namespace minimpi {

std::span<const Algorithm> shared_algorithms() { return shared::kSharedAlgorithms; }

std::span<const BuiltInRule> shared_rules() { return shared::kSharedRules; }

}  // namespace minimpi
