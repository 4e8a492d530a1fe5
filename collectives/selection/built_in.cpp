#include <array>
#include <vector>

#include "collectives/selection/selector.hpp"
#include "collectives/shared/entries.hpp"

namespace minimpi {
namespace {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;

// For algorithms that pass messages. Each collective ends with a row that suits every call.
constexpr BuiltInRule kMessageRules[] = {
    {Collective::allgather, 3, kAnyBytes, "direct-messaging"},
    {Collective::allgather, kAnySize, 512 * kKiB, "recursive_doubling"},
    {Collective::allgather, kAnySize, 512 * kKiB, "bruck-k-fanout", {.tree_fanout = 2}},
    {Collective::allgather, kAnySize, kAnyBytes, "ring"},

    {Collective::allgatherv, 3, kAnyBytes, "direct-messaging"},
    {Collective::allgatherv, kAnySize, 512 * kKiB, "bruck"},
    {Collective::allgatherv, kAnySize, kAnyBytes, "ring"},

    {Collective::allreduce, kAnySize, 64 * kKiB, "recursive_doubling"},
    {Collective::allreduce, kAnySize, 64 * kKiB, "nonoverlapping"},
    {Collective::allreduce, kAnySize, kAnyBytes, "rabenseifner", {.segment_size = kMiB}},
    {Collective::allreduce, kAnySize, kAnyBytes, "binary_blocks"},

    {Collective::alltoall, 4, kAnyBytes, "linear"},
    {Collective::alltoall, kAnySize, 16 * kKiB, "modified_bruck"},
    {Collective::alltoall, kAnySize, kAnyBytes, "linear_sync", {.max_requests = 32}},

    {Collective::alltoallv, kAnySize, kAnyBytes, "linear_sync", {.max_requests = 32}},
    {Collective::alltoallw, kAnySize, kAnyBytes, "linear_sync", {.max_requests = 32}},

    {Collective::barrier, kAnySize, kAnyBytes, "recursive_doubling"},

    {Collective::bcast, 4, kAnyBytes, "binomial"},
    {Collective::bcast, kAnySize, 256 * kKiB, "binomial"},
    {Collective::bcast, kAnySize, kAnyBytes, "scatter_allgather"},

    {Collective::exscan, 4, kAnyBytes, "linear", {.segment_size = 256 * kKiB}},
    {Collective::exscan, kAnySize, kAnyBytes, "recursive_doubling"},

    {Collective::gather, 8, kAnyBytes, "basic_linear"},
    {Collective::gather, kAnySize, 256 * kKiB, "binomial"},
    {Collective::gather, kAnySize, kAnyBytes, "basic_linear"},
    {Collective::gatherv, kAnySize, kAnyBytes, "basic_linear"},

    {Collective::reduce, kAnySize, kAnyBytes, "pairwise_tree", {.segment_size = 256 * kKiB}},

    {Collective::reduce_scatter, 2, kAnyBytes, "ring"},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "recursive_halving"},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "butterfly"},
    {Collective::reduce_scatter, kAnySize, 64 * kKiB, "non-overlapping"},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "direct"},
    {Collective::reduce_scatter, kAnySize, kAnyBytes, "non-overlapping"},

    {Collective::reduce_scatter_block, 2, kAnyBytes, "ring"},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "recursive_halving"},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "butterfly"},
    {Collective::reduce_scatter_block, kAnySize, 64 * kKiB, "basic_linear"},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "direct"},
    {Collective::reduce_scatter_block, kAnySize, kAnyBytes, "basic_linear"},

    {Collective::scan, 4, kAnyBytes, "linear", {.segment_size = 256 * kKiB}},
    {Collective::scan, kAnySize, kAnyBytes, "recursive_doubling"},

    {Collective::scatter, 8, kAnyBytes, "linear_nb"},
    {Collective::scatter, kAnySize, 256 * kKiB, "binomial"},
    {Collective::scatter, kAnySize, kAnyBytes, "linear_nb"},
    {Collective::scatterv, kAnySize, kAnyBytes, "basic_linear"},
};

struct ResolvedRule {
  const BuiltInRule* rule;
  const Algorithm* algorithm;
};

const std::vector<ResolvedRule>& built_in_rules(Collective kind) {
  static const auto table = [] {
    std::array<std::vector<ResolvedRule>, kCollectiveCount> lists;
    for (const auto rules : {shared_rules(), std::span<const BuiltInRule>(kMessageRules)}) {
      for (const BuiltInRule& rule : rules) {
        lists.at(static_cast<std::size_t>(rule.collective))
            .push_back({&rule, &find_algorithm(rule.collective, rule.algorithm)});
      }
    }
    return lists;
  }();
  return table.at(static_cast<std::size_t>(kind));
}

std::optional<Choice> first_built_in_match(Collective kind, const Situation& now) {
  for (const auto& [rule, algorithm] : built_in_rules(kind)) {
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
  // Nothing can go host by host here, so one tree over all ranks stands in.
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
