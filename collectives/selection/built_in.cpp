#include <array>
#include <bit>
#include <vector>

#include "collectives/selection/selector.hpp"
#include "collectives/shared/entries.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi {
namespace {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;

template <std::size_t kLimit>
bool blocks_up_to(const Situation& now) {
  return now.bytes <= kLimit * static_cast<std::size_t>(now.size);
}

template <Rank kLimit>
bool ranks_above(const Situation& now) {
  return now.size > kLimit;
}

// `binary_blocks` splits the ranks into groups whose sizes are powers of two. If a group is k times
// the size of the next, each rank of the smaller has k peers in it. This says that k stays small.
bool blocks_are_alike(const Situation& now) {
  constexpr Rank kMostPeers = 8;
  for (Rank size = now.size; (size & (size - 1)) != 0; size &= size - 1) {
    const Rank rest = size & (size - 1);
    if ((rest & -rest) / (size & -size) > kMostPeers) return false;
  }
  return true;
}

// Short enough that a segment is still in the cache when it is passed on.
constexpr Tuning kPipelined = {.segment_size = 256 * kKiB};
// For `block_chain`, whose messages hold several segments.
constexpr Tuning kShortSegments = {.segment_size = 128 * kKiB};

// With no more CPUs than a tree has levels, its messages cannot travel side by side anyway. But
// a root that talks to everybody needs a connection to each. The CPUs are the whole job's, which
// are at least those of this communicator.
bool has_few_cpus(const Situation& now) {
  const int levels = static_cast<int>(std::bit_width(static_cast<unsigned>(now.size)));
  constexpr Rank kMostConnections = 32;
  return now.few_cpu_rules && now.size <= kMostConnections && now.cpus < now.size &&
         now.cpus <= levels;
}

// For such jobs: the algorithms with the fewest messages. These rows come from 3, 7 and 16 ranks on
// two CPUs, over TCP.
constexpr BuiltInRule kFewCpuRules[] = {
    {Collective::allgather, kAnySize, 64 * kKiB, "linear"},
    {Collective::allgather, 8, kAnyBytes, "ring"},
    {Collective::allgatherv, kAnySize, 64 * kKiB, "default"},
    {Collective::allgatherv, 8, kAnyBytes, "ring"},
    {Collective::allreduce, 3, 64 * kKiB, "recursive_doubling"},
    {Collective::allreduce, kAnySize, 128 * kKiB, "nonoverlapping"},
    {Collective::barrier, 3, kAnyBytes, "recursive_doubling"},
    {Collective::barrier, kAnySize, kAnyBytes, "linear"},
    {Collective::bcast, kAnySize, 64 * kKiB, "basic_linear"},
    {Collective::bcast, kAnySize, 2 * kMiB, "binomial", {}, ranks_above<8>},
    {Collective::bcast, kAnySize, kAnyBytes, "pipeline", kPipelined, ranks_above<8>},
    {Collective::exscan, kAnySize, kAnyBytes, "linear", kPipelined},
    {Collective::exscan, kAnySize, kAnyBytes, "block_chain", kShortSegments},
    {Collective::gather, kAnySize, kAnyBytes, "basic_linear"},
    {Collective::reduce, kAnySize, 32 * kKiB, "direct"},
    {Collective::reduce_scatter, kAnySize, 512 * kKiB, "non-overlapping", {}, ranks_above<3>},
    {Collective::reduce_scatter_block, kAnySize, 512 * kKiB, "basic_linear", {}, ranks_above<3>},
    {Collective::scan, kAnySize, kAnyBytes, "linear", kPipelined},
    {Collective::scan, kAnySize, 64 * kKiB, "block_chain"},
    {Collective::scan, kAnySize, kAnyBytes, "block_chain", kShortSegments, ranks_above<8>},
    {Collective::scatter, kAnySize, kAnyBytes, "linear_nb"},
};

// For algorithms that pass messages. Each collective ends with a row that suits every call. Rows
// for up to 4 ranks come from `minimpi tune` over TCP, and the rest from the algorithms' costs.
constexpr BuiltInRule kMessageRules[] = {
    {Collective::allgather, 3, kAnyBytes, "direct-messaging"},
    {Collective::allgather,
     kAnySize,
     kAnyBytes,
     "recursive_doubling",
     {},
     blocks_up_to<128 * kKiB>},
    {Collective::allgather,
     kAnySize,
     kAnyBytes,
     "bruck-k-fanout",
     {.tree_fanout = 2},
     blocks_up_to<64 * kKiB>},
    {Collective::allgather, kAnySize, kAnyBytes, "ring"},

    {Collective::allgatherv, 3, kAnyBytes, "direct-messaging"},
    {Collective::allgatherv, 4, 512 * kKiB, "neighbor"},
    {Collective::allgatherv, kAnySize, kAnyBytes, "bruck", {}, blocks_up_to<64 * kKiB>},
    {Collective::allgatherv, kAnySize, kAnyBytes, "ring"},

    {Collective::allreduce, 2, 512 * kKiB, "recursive_doubling"},
    {Collective::allreduce, kAnySize, 64 * kKiB, "recursive_doubling"},
    {Collective::allreduce, kAnySize, 64 * kKiB, "nonoverlapping"},
    {Collective::allreduce, 16, kAnyBytes, "rabenseifner", {.segment_size = kMiB}},
    {Collective::allreduce, kAnySize, kAnyBytes, "binary_blocks", {}, blocks_are_alike},
    {Collective::allreduce, kAnySize, kAnyBytes, "rabenseifner"},
    {Collective::allreduce, kAnySize, kAnyBytes, "nonoverlapping"},

    {Collective::alltoall, 3, kAnyBytes, "linear"},
    {Collective::alltoall, kAnySize, kAnyBytes, "modified_bruck", {}, blocks_up_to<2 * kKiB>},
    {Collective::alltoall, kAnySize, kAnyBytes, "linear_sync", {.max_requests = 32}},

    {Collective::alltoallv, kAnySize, kAnyBytes, "linear_sync", {.max_requests = 32}},
    {Collective::alltoallw, kAnySize, kAnyBytes, "linear_sync", {.max_requests = 32}},

    {Collective::barrier, 4, kAnyBytes, "recursive_doubling"},
    {Collective::barrier, kAnySize, kAnyBytes, "bruck"},

    {Collective::bcast, 2, kAnyBytes, "basic_linear"},
    {Collective::bcast, 4, 64 * kKiB, "basic_linear"},
    {Collective::bcast, kAnySize, 512 * kKiB, "binomial"},
    {Collective::bcast, 7, kAnyBytes, "binary_tree", {.segment_size = 512 * kKiB}},
    {Collective::bcast, kAnySize, kAnyBytes, "scatter_allgather"},

    {Collective::exscan, 2, kAnyBytes, "linear"},
    {Collective::exscan, 4, kAnyBytes, "linear", kPipelined},
    {Collective::exscan, kAnySize, kAnyBytes, "recursive_doubling"},

    {Collective::gather, 8, kAnyBytes, "basic_linear"},
    {Collective::gather, kAnySize, kAnyBytes, "binomial", {}, blocks_up_to<4 * kKiB>},
    {Collective::gather, kAnySize, kAnyBytes, "basic_linear"},
    {Collective::gatherv, kAnySize, kAnyBytes, "basic_linear"},

    {Collective::reduce, kAnySize, kAnyBytes, "pairwise_tree", kPipelined},

    {Collective::reduce_scatter, 2, kAnyBytes, "ring"},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "recursive_halving"},
    {Collective::reduce_scatter, kAnySize, 16 * kKiB, "recursive_doubling"},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "butterfly"},
    {Collective::reduce_scatter, kAnySize, 64 * kKiB, "non-overlapping"},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "direct"},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "non-overlapping"},

    {Collective::reduce_scatter_block, 2, kAnyBytes, "ring"},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "recursive_halving"},
    {Collective::reduce_scatter_block, kAnySize, 16 * kKiB, "recursive_doubling"},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "butterfly"},
    {Collective::reduce_scatter_block, kAnySize, 64 * kKiB, "basic_linear"},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "direct"},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "basic_linear"},

    {Collective::scan, 4, kAnyBytes, "linear", kPipelined},
    {Collective::scan, 8, kAnyBytes, "sklansky", kPipelined},
    {Collective::scan, kAnySize, kAnyBytes, "recursive_doubling"},

    {Collective::scatter, 8, kAnyBytes, "linear_nb"},
    {Collective::scatter, kAnySize, kAnyBytes, "binomial", {}, blocks_up_to<4 * kKiB>},
    {Collective::scatter, kAnySize, kAnyBytes, "linear_nb"},
    {Collective::scatterv, kAnySize, kAnyBytes, "basic_linear"},
};

struct ResolvedRule {
  const BuiltInRule* rule;
  const Algorithm* algorithm;
  bool for_few_cpus;
};

const std::vector<ResolvedRule>& built_in_rules(Collective kind) {
  const auto& table = lasting([] {
    std::array<std::vector<ResolvedRule>, kCollectiveCount> lists;
    for (const auto rules : {shared_rules(), std::span<const BuiltInRule>(kFewCpuRules),
                             std::span<const BuiltInRule>(kMessageRules)}) {
      for (const BuiltInRule& rule : rules) {
        lists.at(static_cast<std::size_t>(rule.collective))
            .push_back({&rule, &find_algorithm(rule.collective, rule.algorithm),
                        rules.data() == kFewCpuRules});
      }
    }
    return lists;
  });
  return table.at(static_cast<std::size_t>(kind));
}

std::optional<Choice> first_built_in_match(Collective kind, const Situation& now) {
  for (const auto& [rule, algorithm, for_few_cpus] : built_in_rules(kind)) {
    if (for_few_cpus && !has_few_cpus(now)) continue;
    if (now.size <= rule->max_size && now.bytes <= rule->max_bytes &&
        (rule->when == nullptr || rule->when(now)) && suits(*algorithm, now) &&
        keeps_order(*algorithm, now)) {
      return Choice{algorithm, rule->tuning};
    }
  }
  return std::nullopt;
}

}  // namespace

Choice built_in_choice(Collective kind, const Situation& situation) {
  if (const auto choice = first_built_in_match(kind, situation)) return *choice;
  // No algorithm sums host by host for this call, so it takes the order of one tree over all ranks.
  Situation flat = situation;
  flat.reproducible = true;
  return first_built_in_match(kind, flat).value();
}

Choice classic_reduce_choice(const Situation& situation) {
  const auto pick = [](std::string_view name, std::size_t segment_size = 0) {
    return Choice{&find_algorithm(Collective::reduce, name), {.segment_size = segment_size}};
  };
  const Rank size = situation.size;
  const std::size_t bytes = situation.bytes;
  // The model divides the plane of rank count and message size with straight lines.
  const auto above = [&](double slope, double intercept) {
    return size > slope * static_cast<double>(bytes) / kKiB + intercept;
  };
  if (!situation.commutative) return pick(size < 12 && bytes < 2048 ? "linear" : "in-order_binary");
  if (size < 8 && bytes < 512) return pick("linear");
  if ((size < 8 && bytes < 20480) || bytes < 2048 || bytes <= situation.unit) {
    return pick("binomial");
  }
  if (above(0.6016, 1.3496)) return pick("binomial", kKiB);
  if (above(0.0410, 9.7128)) return pick("pipeline", kKiB);
  if (above(0.0422, 1.1614)) return pick("binary", 32 * kKiB);
  return pick("pipeline", above(0.0033, 1.6761) ? 32 * kKiB : 64 * kKiB);
}

}  // namespace minimpi
