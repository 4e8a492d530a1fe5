// The shared-memory collectives as a server runs them. Ranks are threads, and settings pretend that
// each has a core of its own.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include <fmt/core.h>
#include "collectives/settings.hpp"
#include "collectives/shared/state.hpp"
#include "tests/collectives/trial.hpp"
#include "tests/support/thread_job.hpp"

namespace minimpi::testing {
namespace {

using os::CpuLocation;
using shared::CacheTree;

// Sanitizers make each thread some thirty times slower.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr Rank kManyRanks = 32;
#else
constexpr Rank kManyRanks = 128;
#endif

std::vector<CpuLocation> filled_in_order(Rank size, int per_socket, int per_cache) {
  std::vector<CpuLocation> locations;
  for (Rank rank = 0; rank < size; ++rank)
    locations.push_back({rank / per_socket, rank / per_cache});
  return locations;
}

// Each rank sleeps as soon as it waits, or spinning would take the real CPUs from the others.
void run_on_cores(Rank size, const Team::Hints& hints, const std::function<void(Team&)>& body) {
  Settings settings = default_settings();
  settings.set("test.cpus", std::to_string(size));
  settings.set("wait.spin_us", "0");
  for (const auto& [key, value] : hints) settings.set(key, value);
  run_thread_job(size, settings, [&](Runtime& runtime) {
    Workspace workspace(runtime.world(), runtime.settings());
    Team team(workspace, runtime.world());
    body(team);
  });
}

void expect_right_results(Rank size, const Team::Hints& hints,
                          const std::vector<TrialPlan>& plans) {
  std::deque<Trial> trials;
  for (const TrialPlan& plan : plans) trials.emplace_back(plan);
  run_on_cores(size, hints, [&](Team& team) {
    for (const Trial& trial : trials) run(team, trial.call(team.comm().rank()));
  });
  for (std::size_t index = 0; index < trials.size(); ++index)
    EXPECT_EQ(trials[index].mistakes(), "") << name_of(plans[index].kind) << ", call " << index;
}

// Calls of these kinds in turn, with blocks of up to `most` elements.
std::vector<TrialPlan> random_plans(Rank size, const std::vector<Collective>& kinds,
                                    std::size_t calls, std::size_t most) {
  std::minstd_rand random(static_cast<unsigned>(size));
  std::vector<TrialPlan> plans;
  for (std::size_t call = 0; call < calls; ++call) {
    const Collective kind = kinds[call % kinds.size()];
    const std::array counts = {std::size_t{0}, std::size_t{1}, std::size_t{5}, most};
    plans.push_back({.kind = kind,
                     .size = size,
                     .root = is_rooted(kind) ? static_cast<Rank>(random() % size) : 0,
                     .count = std::min(counts.at(random() % counts.size()), most),
                     .arithmetic = static_cast<Arithmetic>(random() % 3),
                     .in_place = random() % 3 == 0,
                     .gaps = random() % 3 == 0,
                     .seed = static_cast<unsigned>(random())});
  }
  return plans;
}

std::vector<Collective> every_kind() {
  std::vector<Collective> kinds;
  for (std::size_t kind = 0; kind < kCollectiveCount; ++kind)
    kinds.push_back(static_cast<Collective>(kind));
  return kinds;
}

// The one that this rank's first short collective took.
shared::Region& first_own_region(const Team& team) {
  const Communicator& comm = team.comm();
  const Bytes bytes = comm.engine().job().shared_memory->board(
      comm.job_rank(comm.rank()), 0, shared::region_size(shared::SizeClass::small));
  return *reinterpret_cast<shared::Region*>(bytes.data());
}

TEST(CpuLocation, ComesFromTheKernelsFiles) {
  const std::string root = ::testing::TempDir() + fmt::format("cpus-{}", ::getpid());
  const std::string cpu = root + "/sys/devices/system/cpu/cpu75";
  std::filesystem::create_directories(cpu + "/topology");
  std::filesystem::create_directories(cpu + "/cache/index3");
  std::ofstream(cpu + "/topology/physical_package_id") << "1\n";
  std::ofstream(cpu + "/cache/index3/shared_cpu_list") << "72-79,200-207\n";
  EXPECT_EQ(os::locate_cpu(75, root), (CpuLocation{1, 72}));
  EXPECT_EQ(os::locate_cpu(76, root), CpuLocation{});
  std::filesystem::remove_all(root);
}

TEST(CacheTree, CrossesEachCacheAndSocketOnceWhereverTheRanksRun) {
  std::vector<CpuLocation> locations = filled_in_order(128, 64, 8);
  std::ranges::shuffle(locations, std::minstd_rand(1));
  int within_caches = 0;
  int within_sockets = 0;
  for (Rank rank = 0; rank < 128; ++rank) {
    const CacheTree tree = shared::tree_by_location(rank, locations);
    EXPECT_EQ(tree.top.size(), 2);
    EXPECT_EQ(std::ranges::count(tree.top, rank), tree.parent ? 0 : 1);
    if (!tree.parent) continue;
    within_caches += locations[rank] == locations[*tree.parent] ? 1 : 0;
    within_sockets += locations[rank].socket == locations[*tree.parent].socket ? 1 : 0;
  }
  EXPECT_EQ(within_caches, 16 * 7);
  EXPECT_EQ(within_sockets, 128 - 2);
}

// As an expression, such as "((0 1) 2)".
std::string paired_up(std::vector<std::string> terms) {
  for (std::size_t gap = 1; gap < terms.size(); gap *= 2) {
    for (std::size_t at = 0; at + gap < terms.size(); at += 2 * gap)
      terms[at] = "(" + terms[at] + " " + terms[at + gap] + ")";
  }
  return terms.front();
}

std::string subtree_sum(const std::vector<CacheTree>& trees, Rank leader) {
  std::string sum = std::to_string(leader);
  for (const std::vector<Rank>& group : trees[leader].led_groups) {
    std::vector<std::string> terms{sum};
    for (const Rank member : std::span(group).subspan(1))
      terms.push_back(subtree_sum(trees, member));
    sum = paired_up(terms);
  }
  return sum;
}

TEST(CacheTree, InRankOrderItIsTheDocumentedTreeOnAnyMachine) {
  for (const auto& [per_socket, per_cache] :
       {std::pair{64, 8}, {48, 6}, {56, 56}, {40, 1}, {8, 2}}) {
    for (const Rank size : {1, 9, 17, 33, 100, 131}) {
      std::vector<CpuLocation> locations = filled_in_order(size, per_socket, per_cache);
      if (size % 2 != 0) std::ranges::shuffle(locations, std::minstd_rand(2));
      std::vector<CacheTree> trees;
      std::vector<std::string> ranks;
      for (Rank rank = 0; rank < size; ++rank) {
        trees.push_back(shared::tree_in_rank_order(rank, locations));
        ranks.push_back(std::to_string(rank));
      }
      std::vector<std::string> top;
      for (const Rank member : trees[0].top) top.push_back(subtree_sum(trees, member));
      EXPECT_EQ(paired_up(top), paired_up(ranks)) << size << " ranks, " << per_cache << " a cache";
    }
  }
}

// The mean for one call, of all ranks together.
std::uint64_t lines_read_by(Collective kind, const Team::Hints& hints) {
  constexpr int kCalls = 4;
  const Trial trial({.kind = kind, .size = kManyRanks, .count = 1});
  std::atomic<std::uint64_t> lines = 0;
  run_on_cores(kManyRanks, hints, [&](Team& team) {
    for (int call = 0; call < kCalls; ++call) run(team, trial.call(team.comm().rank()));
    lines += shared::State::in(team.attachment()).regions[0]->lines_read();
  });
  EXPECT_EQ(trial.mistakes(), "");
  fmt::print("{} on {} ranks read {} lines\n", name_of(kind), kManyRanks, lines / kCalls);
  return lines / kCalls;
}

// Doorbells count too, and here nearly every wait ends with one.
TEST(ManyCores, ShortCollectivesReadAFewLinesForEachRank) {
  const Team::Hints machine = {{"test.topology", "2x8x8"}};
  for (const Collective kind : {Collective::barrier, Collective::allreduce})
    EXPECT_LE(lines_read_by(kind, machine), 6 * kManyRanks) << name_of(kind);
  const std::size_t result_lines = kManyRanks * sizeof(std::uint64_t) / 64;
  EXPECT_LE(lines_read_by(Collective::allgather, machine), (8 + result_lines) * kManyRanks);
}

TEST(ManyCores, TheFlatBarrierReadsALineForEachPair) {
  EXPECT_GE(lines_read_by(Collective::barrier, {{"coll.barrier.algorithm", "shared_flags"}}),
            kManyRanks * (kManyRanks - 1));
}

TEST(ManyCores, EveryCollectiveIsRight) {
  expect_right_results(kManyRanks, {{"test.topology", "2x8x8"}},
                       random_plans(kManyRanks, every_kind(), kCollectiveCount, 1));
  expect_right_results(20, {}, random_plans(20, every_kind(), 3 * kCollectiveCount, 20));
}

TEST(ManyCores, TheTreeTakesAnySizeLengthAndOperation) {
  Team::Hints hints = {{"test.topology", "3x2x3"},  // which 37 ranks go round twice
                       {"coll.reduce.segment_size", "1K"},
                       {"coll.allreduce.segment_size", "1K"}};
  using enum Collective;
  const std::vector kinds = {barrier, allgather, reduce, allreduce};
  for (const Collective kind : kinds)
    hints.emplace_back(fmt::format("coll.{}.algorithm", name_of(kind)), "shared_hierarchical");
  for (const Rank size : {2, 9, 37})
    expect_right_results(size, hints, random_plans(size, kinds, 40, 300));
  hints.front().second = "1x1x16";  // whose top group is one rank
  expect_right_results(12, hints, random_plans(12, kinds, 40, 300));
}

// Two slots do not always fit a region side by side, so the way down waits for the way up.
TEST(ManyCores, TheLongestSlotsGoRoundTheRegion) {
  std::vector<TrialPlan> plans;
  for (const std::size_t count : {10000, 130000})
    plans.push_back({.kind = Collective::allreduce, .size = 9, .count = count});
  expect_right_results(9,
                       {{"coll.allreduce.algorithm", "shared_hierarchical"},
                        {"coll.allreduce.segment_size", "480K"}},
                       plans);
}

TEST(ManyCores, NobodyLeavesABarrierBeforeAllHaveCome) {
  constexpr Rank kSize = 24;
  std::atomic<int> arrivals = 0;
  run_on_cores(kSize, {{"test.topology", "2x6x2"}}, [&](Team& team) {
    for (int barrier = 1; barrier <= 20; ++barrier) {
      ++arrivals;
      run(team, {});
      EXPECT_GE(arrivals, barrier * kSize);
    }
  });
}

// 300 calls use every cell again.
TEST(RanksWithACoreEach, GetTheSameResultsWithEachOptimizationOff) {
  const std::vector<TrialPlan> plans = random_plans(3, every_kind(), 300, 40);
  expect_right_results(3, {}, plans);
  for (const char* key :
       {"coll.shared.cell_copies", "coll.shared.page_skip", "coll.shared.prefetch"})
    expect_right_results(3, {{key, "false"}}, plans);
}

TEST(RanksWithACoreEach, ReadCellCopiesAndSkipPagesUnlessToldNotTo) {
  for (const bool on : {true, false}) {
    const std::string value = on ? "true" : "false";
    const Team::Hints hints = {{"coll.shared.cell_copies", value},
                               {"coll.shared.page_skip", value}};
    run_on_cores(3, hints, [on](Team& team) {
      std::array<char, 100> data{};
      const Call allgather{.kind = Collective::allgather,
                           .in_place = true,
                           .recv = {data.data(), data.size() / 3 * 3}};
      for (int call = 0; call < 2; ++call) run(team, allgather);
      const shared::Region& region = first_own_region(team);
      // The first call has the number 2.
      const std::size_t second = shared::cell_index(shared::Stamp{3} << shared::kStepBits);
      EXPECT_EQ(region.cell_copies[second].stamp == region.cells[second].stamp, on);
      EXPECT_EQ(region.cells[second].offset % 4096 == 0, on);
    });
  }
}

TEST(RanksWithACoreEach, ASleeperIsWokenByThePeerThatItAwaits) {
  run_on_cores(2, {}, [](Team& team) {
    run(team, {});
    if (team.comm().rank() == 1) return run(team, {});
    const shared::SleeperSet& sleepers = first_own_region(team).sleepers;
    while (sleepers.empty()) std::this_thread::yield();
    const shared::TeamRegions& regions = *shared::State::in(team.attachment()).regions[0];
    const std::uint64_t before = regions.lines_read();
    run(team, {});
    EXPECT_GE(regions.lines_read() - before, 2) << "rank 1's cell, and its doorbell";
  });
}

TEST(PretendedTopology, MustBeThreePositiveNumbers) {
  for (const char* text : {"2x8", "2x0x8", "2x8x8x2", "2,8,8", "99999999999x1x1"}) {
    Settings settings = default_settings();
    settings.set("test.topology", text);
    EXPECT_THROW(Policy{settings}, Error) << text;
  }
}

}  // namespace
}  // namespace minimpi::testing
