// The virtual network's times against the textbook formulas.

#include <gtest/gtest.h>

#include <set>

#include "collectives/selection/selector.hpp"
#include "collectives/simulation/simulate.hpp"

namespace minimpi::testing {
namespace {

constexpr double kL = 1000;
constexpr double kO = 50;
constexpr double kG = 0.5;
constexpr double kCombine = 0.25;
constexpr double kBytes = 16384;
constexpr NetworkModel kLogGP = {.remote = {.latency = kL, .overhead = kO, .per_byte = kG},
                                 .combine_per_byte = kCombine};

double time_of(Collective kind, const char* name, Rank size, const NetworkModel& model,
               const Tuning& tuning = {}) {
  return simulate({kind, size, static_cast<std::size_t>(kBytes), 0, model},
                  {&find_algorithm(kind, name), tuning})
      .time;
}

double hop(double bytes) { return kO + kL + bytes * kG + kO; }

TEST(Simulation, AllreduceMatchesTheClosedForms) {
  const auto allreduce = [](const char* name) {
    return time_of(Collective::allreduce, name, 16, kLogGP);
  };
  const double moved = kBytes * 15 / 16;
  EXPECT_DOUBLE_EQ(allreduce("recursive_doubling"), 4 * (hop(kBytes) + kBytes * kCombine));
  EXPECT_DOUBLE_EQ(allreduce("ring"), 2 * 15 * hop(kBytes / 16) + moved * kCombine);
  EXPECT_DOUBLE_EQ(allreduce("rabenseifner"), 2 * (4 * hop(0) + moved * kG) + moved * kCombine);
}

TEST(Simulation, BroadcastMatchesTheClosedForms) {
  EXPECT_DOUBLE_EQ(time_of(Collective::bcast, "binomial", 16, kLogGP), 4 * hop(kBytes));
  EXPECT_DOUBLE_EQ(time_of(Collective::bcast, "basic_linear", 16, kLogGP), hop(15 * kBytes));
  // The first segment crosses 15 links, and 7 more follow it.
  EXPECT_DOUBLE_EQ(time_of(Collective::bcast, "pipeline", 16, kLogGP, {.segment_size = 2048}),
                   15 * hop(2048) + 7 * 2048 * kG);
}

TEST(Simulation, ARendezvousCostsARoundTrip) {
  NetworkModel model = kLogGP;
  model.eager_below = 1024;
  EXPECT_DOUBLE_EQ(time_of(Collective::bcast, "basic_linear", 2, model), hop(kBytes) + 2 * kL);
}

TEST(Simulation, TheGapSpacesMessagesAtAPort) {
  NetworkModel model = kLogGP;
  model.remote.gap = 300;
  EXPECT_DOUBLE_EQ(time_of(Collective::gather, "basic_linear", 16, model),
                   hop(15 * kBytes / 16) + 14 * 300);
}

TEST(Simulation, TheRanksOfAHostShareItsPort) {
  NetworkModel model = {.remote = {.latency = kL, .per_byte = kG}, .ranks_per_host = 4};
  // Two rounds within the hosts are free; in the third, four vectors leave each host.
  EXPECT_DOUBLE_EQ(time_of(Collective::allreduce, "recursive_doubling", 8, model),
                   kL + 4 * kBytes * kG);
}

// Over TCP each peer costs a connection.
TEST(Simulation, TheBuiltInAllreduceTalksToFewPeers) {
  for (const Rank size : {100, 128, 129}) {
    for (const std::size_t bytes : {8, 1 << 16, 1 << 24}) {
      const Scenario scenario{Collective::allreduce, size, bytes};
      std::vector<std::set<Rank>> peers(static_cast<std::size_t>(size));
      simulate(scenario, built_in_choice(scenario.kind, scenario.situation()),
               [&](const Delivery& message) {
                 peers[message.from].insert(message.to);
                 peers[message.to].insert(message.from);
               });
      for (const auto& own : peers)
        ASSERT_LE(own.size(), size == 128 ? 7 : 28) << size << " ranks, " << bytes;
    }
  }
}

}  // namespace
}  // namespace minimpi::testing
