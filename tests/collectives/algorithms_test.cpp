// Every algorithm against the naive reference, on the virtual network.

#include <gtest/gtest.h>

#include <bit>
#include <map>
#include <random>

#include <fmt/core.h>
#include "collectives/selection/selector.hpp"
#include "tests/collectives/trial.hpp"

namespace minimpi::testing {
namespace {

// Sanitized builds are unoptimised too, and some thirty times slower.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr Rank kMostRanks = 9;
#else
constexpr Rank kMostRanks = 33;
#endif

std::string run_trial(VirtualJob& job, const TrialPlan& plan) {
  const Trial trial(plan);
  try {
    job.run([&](Rank rank) { return trial.call(rank); });
  } catch (const Error& error) {
    return fmt::format("{} (size {}, root {})", error.what(), plan.size, plan.root);
  }
  return trial.mistakes();
}

// Mostly with no eager buffering, so that an algorithm that relies on it deadlocks.
VirtualNetwork::Options shuffled(unsigned seed) {
  VirtualNetwork::Options options{.shuffle = seed};
  options.model.eager_below = seed % 4 == 0 ? 100 : 0;
  return options;
}

class EveryAlgorithm : public ::testing::TestWithParam<const Algorithm*> {};

TEST_P(EveryAlgorithm, MatchesTheReferenceForEverySizeAndRoot) {
  const Algorithm& algorithm = *GetParam();
  const Collective kind = algorithm.collective;
  std::minstd_rand random(static_cast<unsigned>(algorithm.id));
  const auto any = [&](std::initializer_list<int> values) {
    return values.begin()[random() % values.size()];
  };
  for (Rank size = 1; size <= kMostRanks; ++size) {
    Situation situation{.size = size, .order_sensitive = true};
    if (!suits(algorithm, situation)) continue;
    std::vector<Arithmetic> arithmetics = {Arithmetic::sum};
    if (keeps_order(algorithm, situation)) arithmetics.push_back(Arithmetic::grouping);
    situation.commutative = false;
    if (suits(algorithm, situation)) arithmetics.push_back(Arithmetic::ordered);

    const Rank trials = std::max(size <= 9 ? 24 : 3, is_rooted(kind) ? size : 0);
    std::optional<VirtualJob> job;
    for (Rank trial = 0; trial < trials; ++trial) {
      if (trial % 3 == 0) {
        const Tuning tuning{static_cast<std::size_t>(any({0, 0, 5, 24, 100})),
                            any({0, 2, 3, 4, 99}), any({0, 1, 2, 4, 99}), any({0, 0, 1, 3})};
        job.emplace(size, shuffled(static_cast<unsigned>(random())), forcing({&algorithm, tuning}));
      }
      const bool long_vector = is_reduction(kind) && kind != Collective::reduce_scatter &&
                               kind != Collective::reduce_scatter_block;
      const int most = size <= 9 || long_vector || kind == Collective::bcast ? size + 5 : 3;
      const TrialPlan plan{
          .kind = kind,
          .size = size,
          .root = is_rooted(kind) ? trial % size : 0,
          .count = static_cast<std::size_t>(any({0, 1, 2, most / 2, most, most})),
          .arithmetic = arithmetics[static_cast<std::size_t>(trial) % arithmetics.size()],
          .in_place = random() % 3 == 0,
          .gaps = random() % 3 == 0,
          .seed = static_cast<unsigned>(random())};
      ASSERT_EQ(run_trial(*job, plan), "");
    }
  }
}

// What the formulas in the catalogue's costs come to, for p ranks and l = log p.
int value_of(const std::string& formula, int p, int l) {
  const std::map<std::string, int> values = {
      {"1", 1},
      {"2", 2},
      {"P", p},
      {"2P", 2 * p},
      {"P/2", p / 2},
      {"P-1", p - 1},
      {"2(P-1)", 2 * (p - 1)},
      {"log P", l},
      {"2 log P", 2 * l},
      {"P log P", p * l},
      {"2P log P", 2 * p * l},
      {"P log P + P-1", p * l + p - 1},
      {"P log P - P/2", p * l - p / 2},
      {"(P-1)(1 + log P)", (p - 1) * (1 + l)},
      {"P/2 log P", p / 2 * l},
      {"P^2/2", p * p / 2},
      {"P(P-1)", p * (p - 1)},
      {"2P(P-1)", 2 * p * (p - 1)},
  };
  return values.at(formula);
}

TEST_P(EveryAlgorithm, CostsWhatTheCatalogueSays) {
  const Algorithm& algorithm = *GetParam();
  const std::string cost(algorithm.cost.substr(0, algorithm.cost.find(';')));
  for (const Rank size : {2, 4, 16}) {
    if (!suits(algorithm, {.size = size})) continue;
    const int log = std::countr_zero(static_cast<unsigned>(size));
    VirtualJob job(size, {}, forcing({&algorithm, {.tree_fanout = 2}}));
    const Trial trial({.kind = algorithm.collective, .size = size, .count = 16, .equal = true});
    job.run([&](Rank rank) { return trial.call(rank); });

    const int messages = value_of(cost.substr(0, cost.find(" messages")), size, log);
    // A corner whose number reads the same both ways has its block already.
    const int placing = algorithm.name == "butterfly" ? size - (1 << (log + 1) / 2) : 0;
    EXPECT_EQ(job.network().messages(), messages + placing);
    if (const std::size_t in = cost.find(" in "); in != std::string::npos) {
      const std::string rounds = cost.substr(in + 4, cost.find(" round") - in - 4);
      EXPECT_EQ(job.network().time(), value_of(rounds, size, log)) << size << " ranks";
    }
  }
}

TEST_P(EveryAlgorithm, SendsMoreMessagesForASegmentSizeOnlyIfMarkedSegmented) {
  const Algorithm& algorithm = *GetParam();
  const Rank size = suits(algorithm, {.size = 4}) ? 4 : 2;
  const auto messages = [&](std::size_t segment_size) {
    VirtualJob job(size, {}, forcing({&algorithm, {.segment_size = segment_size}}));
    const Trial trial({.kind = algorithm.collective, .size = size, .count = 64, .equal = true});
    job.run([&](Rank rank) { return trial.call(rank); });
    return job.network().messages();
  };
  EXPECT_EQ(messages(16) > messages(0), algorithm.segmented);
}

TEST_P(EveryAlgorithm, EndsEverywhereWhenARankDies) {
  const Algorithm& algorithm = *GetParam();
  const Rank size = suits(algorithm, {.size = 8}) ? 8 : 2;
  for (unsigned seed = 1; seed <= 8; ++seed) {
    VirtualJob job(size, shuffled(seed), forcing({&algorithm, {.segment_size = 24}}));
    const Trial trial({.kind = algorithm.collective, .size = size, .count = 9, .seed = seed});
    std::deque<Execution> executions;
    for (Rank rank = 0; rank < size; ++rank) {
      executions.emplace_back(job.team(rank), trial.call(rank)).start();
    }
    for (unsigned step = 0; step < (seed - 1) * 3; ++step) job.network().step();
    const Rank victim = static_cast<Rank>(seed) % size;
    executions[victim].withdraw(nullptr);
    job.network().kill(victim);
    while (job.network().step()) {
    }

    for (Rank rank = 0; rank < size; ++rank) {
      if (rank == victim) continue;
      ASSERT_TRUE(executions[rank].done());
      try {
        executions[rank].check();
        EXPECT_EQ(trial.mistakes(rank), "");
      } catch (const Error& error) {
        EXPECT_TRUE(error.fault() == Fault::peer_died || error.fault() == Fault::withdrawn);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryAlgorithm, ::testing::ValuesIn(message_algorithms()),
                         [](const auto& each) {
                           return fmt::format("{}_{}", name_of(each.param->collective),
                                              each.param->id);
                         });

TEST(Barrier, NobodyLeavesBeforeTheLastRankArrives) {
  for (const Algorithm* algorithm : message_algorithms()) {
    if (algorithm->collective != Collective::barrier) continue;
    for (Rank size = 2; size <= kMostRanks; ++size) {
      VirtualJob job(size, {.shuffle = 7}, forcing({algorithm}));
      for (Rank late = 0; late < size; ++late) {
        std::deque<Execution> executions;
        for (Rank rank = 0; rank < size; ++rank) {
          Execution& execution = executions.emplace_back(job.team(rank), Call());
          if (rank != late) execution.start();
        }
        while (job.network().step()) {
        }
        ASSERT_EQ(std::ranges::count_if(executions, &Execution::done), 1) << algorithm->name;
        executions[late].start();
        while (job.network().step()) {
        }
        ASSERT_EQ(std::ranges::count_if(executions, &Execution::done), size) << algorithm->name;
      }
    }
  }
}

// The operation's result differs for every other tree, so this pins the order itself.
TEST(BuiltInRules, KeepTheDocumentedOrderAtEveryLength) {
  for (Rank size = 1; size <= kMostRanks; ++size) {
    VirtualJob job(size, shuffled(1), Settings());
    for (std::size_t index = 0; index < kCollectiveCount; ++index) {
      const auto kind = static_cast<Collective>(index);
      const Rank root = is_rooted(kind) ? size / 2 : 0;
      ASSERT_EQ(run_trial(job, {kind, size, root, 2, Arithmetic::grouping}), "");
      for (std::size_t bytes = 1; is_reduction(kind) && bytes < std::size_t{1} << 40; bytes *= 8) {
        const Situation situation{.size = size, .bytes = bytes, .order_sensitive = true};
        EXPECT_TRUE(keeps_order(*built_in_choice(kind, situation).algorithm, situation));
      }
    }
  }
}

}  // namespace
}  // namespace minimpi::testing
