#include <gtest/gtest.h>

#include "collectives/selection/selector.hpp"
#include "collectives/settings.hpp"
#include "runtime/observe/log.hpp"
#include "tests/collectives/trial.hpp"

namespace minimpi::testing {
namespace {

using Lines = std::vector<std::string>;

Settings settings_with(const Team::Hints& pairs) {
  Settings settings = default_settings();
  for (const auto& [key, value] : pairs) settings.set(key, value);
  return settings;
}

// A job that keeps what it logs.
struct LoggedJob {
  LoggedJob(Rank size, const Team::Hints& pairs, LogLevel level = LogLevel::info)
      : job(size, {}, settings_with(pairs),
            Log(level, [this](LogLevel, std::string_view line) { lines.emplace_back(line); })) {}

  // Returns what was logged meanwhile.
  Lines run(Collective kind, std::size_t count, Arithmetic arithmetic = Arithmetic::sum) {
    const Trial trial({kind, job.size(), 0, count, arithmetic});
    job.run([&](Rank rank) { return trial.call(rank); });
    EXPECT_EQ(trial.mistakes(), "");
    return std::exchange(lines, {});
  }

  Lines lines;
  VirtualJob job;
};

std::string refusal_of(const Team::Hints& pairs) {
  try {
    const Policy policy(settings_with(pairs));
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Catalogue, HasOpenMpisNamesAndIds) {
  const std::pair<const char*, const char*> tuned[] = {
      {"allgather",
       "linear bruck-k-fanout recursive_doubling ring neighbor two_proc sparbit direct-messaging"},
      {"allgatherv", "default bruck ring neighbor two_proc sparbit"},
      {"allreduce",
       "basic_linear nonoverlapping recursive_doubling ring segmented_ring rabenseifner "
       "allgather_reduce"},
      {"alltoall", "linear pairwise modified_bruck linear_sync two_proc"},
      {"alltoallv", "basic_linear pairwise"},
      {"barrier", "linear double_ring recursive_doubling bruck two_proc tree"},
      {"bcast",
       "basic_linear chain pipeline split_binary_tree binary_tree binomial knomial "
       "scatter_allgather scatter_allgather_ring"},
      {"exscan", "linear recursive_doubling"},
      {"gather", "basic_linear binomial linear_sync"},
      {"reduce", "linear chain pipeline binary binomial in-order_binary rabenseifner knomial"},
      {"reduce_scatter", "non-overlapping recursive_halving ring butterfly"},
      {"reduce_scatter_block", "basic_linear recursive_doubling recursive_halving butterfly"},
      {"scan", "linear recursive_doubling"},
      {"scatter", "basic_linear binomial linear_nb"},
  };
  for (const auto& [collective, names] : tuned) {
    std::istringstream words(names);
    int id = 0;
    for (std::string name; words >> name;) {
      EXPECT_EQ(find_algorithm(find_collective(collective), std::to_string(++id)).name, name);
    }
  }
}

TEST(Selection, ForcedComesBeforeTheFileAndTheFileBeforeBuiltInRules) {
  LoggedJob it(5, {{"coll.rules_file", SAMPLES "/classic.rules"}, {"coll.reduce.algorithm", "4"}});
  EXPECT_EQ(it.run(Collective::reduce, 1),
            Lines{"reduce of 8 bytes on 5 ranks: binary, forced by a setting"});
  EXPECT_EQ(it.run(Collective::allreduce, 8192),
            Lines{"allreduce of 65536 bytes on 5 ranks: ring, chosen by the rules file"});
  EXPECT_EQ(
      it.run(Collective::allreduce, 128),
      Lines{
          "allreduce of 1024 bytes on 5 ranks: recursive_doubling, chosen by the built-in rules"});
  EXPECT_EQ(it.run(Collective::allreduce, 129), Lines{});
}

TEST(Selection, AForcedRingRunsEvenWithOneElement) {
  LoggedJob it(5, {{"coll.allreduce.algorithm", "ring"}});
  it.run(Collective::allreduce, 1);
  EXPECT_EQ(it.job.network().messages(), 2 * 5 * 4);
}

TEST(Selection, AnUnsuitableAlgorithmFallsBackAndSaysSoOnce) {
  LoggedJob it(5, {{"coll.reduce.algorithm", "binomial"}, {"coll.barrier.algorithm", "two_proc"}},
               LogLevel::warning);
  EXPECT_EQ(it.run(Collective::reduce, 1), Lines{});
  EXPECT_EQ(it.run(Collective::reduce, 1, Arithmetic::ordered),
            Lines{"reduce algorithm 'binomial' needs a commutative operation; falling back to "
                  "'pairwise_tree'"});
  EXPECT_EQ(it.run(Collective::reduce, 2, Arithmetic::ordered), Lines{});
  EXPECT_EQ(it.run(Collective::barrier, 0).size(), 1);
}

TEST(Selection, NoForcedAlgorithmGivesAWrongAnswer) {
  for (std::size_t index = 0; index < kCollectiveCount; ++index) {
    for (const Algorithm& algorithm : algorithms_of(static_cast<Collective>(index))) {
      const std::string key = fmt::format("coll.{}.algorithm", name_of(algorithm.collective));
      LoggedJob(5, {{key, std::string(algorithm.name)}})
          .run(algorithm.collective, 7, Arithmetic::ordered);
    }
  }
}

TEST(Selection, HintsApplyToOneTeamAndItsDuplicates) {
  VirtualJob job(4, {}, Settings());
  const Trial trial({Collective::bcast, 4});
  const auto chosen = [&](Team& team) { return team.selector().choose(team, trial.call(0)); };
  Team hinted(job.team(0), 1);
  hinted.apply(
      {{"coll.bcast.algorithm", "chain"}, {"coll.bcast.chain_fanout", "2"}, {"other", "x"}});
  EXPECT_THROW(hinted.apply({{"coll.bcast.algorithm", "chian"}}), Error);
  Team duplicate(hinted, 2);
  EXPECT_EQ(chosen(duplicate).algorithm->name, "chain");
  EXPECT_EQ(chosen(duplicate).tuning.chain_fanout, 2);
  EXPECT_NE(chosen(job.team(0)).algorithm->name, "chain");
  EXPECT_NE(hinted.history(), job.team(0).history());
}

TEST(Selection, AMisspeltNameIsRefusedWithTheNearest) {
  EXPECT_TRUE(refusal_of({{"coll.allreduce.algorithm", "rign"}})
                  .starts_with("bad value for coll.allreduce.algorithm (from the program): unknown "
                               "allreduce algorithm 'rign'; did you mean 'ring'?"));
  EXPECT_NE(refusal_of({{"coll.bcast.algorithm", "10"}}), "accepted");
  EXPECT_NE(refusal_of({{"coll.bcast.algorithm", "classic"}}), "accepted");
  EXPECT_NE(refusal_of({{"coll.barrier.segment_size", "1"}}), "accepted");
  EXPECT_EQ(refusal_of({{"coll.bcast.algorithm", "0"}, {"coll.allgather.algorithm", "bruck"}}),
            "accepted");
}

TEST(Selection, OpenMpisParametersAreTranslated) {
  Settings settings = default_settings();
  EXPECT_FALSE(set_tuned_parameter(settings, "coll_tuned_use_dynamic_rules", "1", "--mca"));
  EXPECT_FALSE(set_tuned_parameter(settings, "coll_tuned_reduce_algorithm", "3", "--mca"));
  EXPECT_FALSE(
      set_tuned_parameter(settings, "coll_tuned_reduce_algorithm_segmentsize", "64", "--mca"));
  EXPECT_FALSE(is_tuned_parameter("btl"));
  EXPECT_THROW(set_tuned_parameter(settings, "coll_tuned_reduce_algoritm", "3", "--mca"), Error);
  const Policy policy(settings);
  EXPECT_EQ(policy.overrides(Collective::reduce).algorithm->name, "pipeline");
  EXPECT_EQ(policy.overrides(Collective::reduce).segment_size, 64);
}

TEST(Selection, TheClassicModelFollowsItsLines) {
  const auto classic = [](Rank size, std::size_t bytes, bool commutative = true) {
    const Choice choice = classic_reduce_choice(
        {.size = size, .bytes = bytes, .unit = 8, .commutative = commutative});
    return fmt::format("{} {}", choice.algorithm->name, choice.tuning.segment_size);
  };
  EXPECT_EQ(classic(11, 2047, false), "linear 0");
  EXPECT_EQ(classic(12, 8, false), "in-order_binary 0");
  EXPECT_EQ(classic(7, 511), "linear 0");
  EXPECT_EQ(classic(7, 20479), "binomial 0");
  EXPECT_EQ(classic(64, 65536), "binomial 1024");
  EXPECT_EQ(classic(16, 65536), "pipeline 1024");
  EXPECT_EQ(classic(8, 65536), "binary 32768");
  EXPECT_EQ(classic(8, 1 << 20), "pipeline 32768");
  EXPECT_EQ(classic(4, 1 << 20), "pipeline 65536");
  EXPECT_EQ(LoggedJob(8, {{"coll.reduce.algorithm", "classic"}}).run(Collective::reduce, 8192),
            Lines{"reduce of 65536 bytes on 8 ranks: binary with 32768-byte segments, chosen by "
                  "the classic model"});
}

TEST(Selection, OnlyAJobWithFewCpusTradesRoundsForMessages) {
  const auto barrier_on = [](Rank size, int cpus) {
    return built_in_choice(Collective::barrier, {.size = size, .cpus = cpus}).algorithm->name;
  };
  EXPECT_EQ(barrier_on(16, 2), "linear");
  EXPECT_EQ(barrier_on(16, 16), "bruck");
  EXPECT_EQ(barrier_on(17, 16), "bruck");
  EXPECT_EQ(barrier_on(128, 2), "bruck");
  const Situation turned_off{.size = 16, .cpus = 2, .few_cpu_rules = false};
  EXPECT_EQ(built_in_choice(Collective::barrier, turned_off).algorithm->name, "bruck");
}

TEST(Selection, BuiltInRulesAnswerEverySituation) {
  for (std::size_t index = 0; index < kCollectiveCount; ++index) {
    const auto kind = static_cast<Collective>(index);
    for (const Rank size : {1, 2, 3, 5, 8, 13, 1000}) {
      for (unsigned bits = 0; bits < 3 * 32; ++bits) {
        const bool commutative = !is_reduction(kind) || (bits & 1) != 0;
        const Situation situation{.size = size,
                                  .distribution = static_cast<RankDistribution>(bits / 32),
                                  .crowded = (bits & 16) != 0,
                                  .cpus = (bits & 16) != 0 ? 1 : size,
                                  .reproducible = (bits & 2) != 0,
                                  .bytes = (bits & 4) != 0 ? 8 : std::size_t{1} << 33,
                                  .unit = 8,
                                  .commutative = commutative,
                                  .order_sensitive = is_reduction(kind),
                                  .messages_only = (bits & 8) != 0};
        EXPECT_TRUE(suits(*built_in_choice(kind, situation).algorithm, situation));
      }
    }
  }
}

}  // namespace
}  // namespace minimpi::testing
