#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <random>

#include "runtime/error.hpp"
#include "topo/dims.hpp"
#include "topo/graph.hpp"
#include "topo/reorder.hpp"

namespace minimpi::topo {
namespace {

using Ints = std::vector<int>;

Ints balanced(Rank ranks, Ints dims) {
  balance_dims(ranks, dims);
  return dims;
}

TEST(Dims, KnownAnswers) {
  EXPECT_EQ(balanced(25, {0, 0}), (Ints{5, 5}));
  EXPECT_EQ(balanced(361, {0, 0}), (Ints{19, 19}));
  EXPECT_EQ(balanced(16, {0, 0, 0}), (Ints{4, 2, 2}));
  EXPECT_EQ(balanced(72, {0, 0}), (Ints{9, 8}));
  EXPECT_EQ(balanced(180, {0, 0}), (Ints{15, 12}));
  EXPECT_EQ(balanced(5040, {0, 0, 0}), (Ints{21, 16, 15}));
  EXPECT_EQ(balanced(1, {}), Ints{});
  EXPECT_EQ(balanced(6, {0, 3, 0}), (Ints{2, 3, 1}));
}

TEST(Dims, ExtremeSizes) {
  EXPECT_EQ(balanced(INT_MAX, {0, 0, 0}), (Ints{INT_MAX, 1, 1}));
  EXPECT_EQ(balanced(1'000'000'000, {0, 0, 0}), (Ints{1000, 1000, 1000}));
  Ints twos(100'000, 1);
  std::fill_n(twos.begin(), 30, 2);
  EXPECT_EQ(balanced(1 << 30, Ints(100'000)), twos);
}

TEST(Dims, RefusesWhatCannotFit) {
  EXPECT_THROW(balanced(7, {0, 3, 0}), Error);
  EXPECT_THROW(balanced(8, {2, 2}), Error);
  EXPECT_THROW(balanced(8, {-2, 0}), Error);
  EXPECT_THROW(balanced(0, {0}), Error);
  EXPECT_THROW(balanced(2, {}), Error);
}

int least_spread(int rest, int count, int smallest, int previous) {
  if (count == 1) return rest >= previous ? rest - smallest : INT_MAX;
  int best = INT_MAX;
  for (int factor = previous; factor * factor <= rest; ++factor) {
    if (rest % factor != 0) continue;
    best =
        std::min(best, least_spread(rest / factor, count - 1, std::min(smallest, factor), factor));
  }
  return best;
}

TEST(Dims, AgreesWithExhaustiveSearch) {
  for (int ranks = 1; ranks <= 2000; ++ranks) {
    for (int count = 2; count <= 5; ++count) {
      const Ints dims = balanced(ranks, Ints(count));
      ASSERT_EQ(std::accumulate(dims.begin(), dims.end(), 1, std::multiplies{}), ranks);
      ASSERT_TRUE(std::is_sorted(dims.rbegin(), dims.rend()));
      ASSERT_EQ(dims.front() - dims.back(), least_spread(ranks, count, INT_MAX, 1)) << ranks;
    }
  }
}

TEST(Grid, WrapsOnlyPeriodicAxes) {
  const Grid grid({{4, true}, {3, false}});
  EXPECT_EQ(grid.coordinates(7), (Ints{2, 1}));
  EXPECT_EQ(grid.rank_at(Ints{-1, 2}), 11);
  EXPECT_THROW(grid.rank_at(Ints{0, 3}), Error);
  EXPECT_EQ(grid.shifted(0, 0, -5), 9);
  EXPECT_EQ(grid.shifted(3, 0, INT_MAX), 0);
  EXPECT_EQ(grid.shifted(2, 1, 1), std::nullopt);
  EXPECT_THROW(grid.shifted(0, 2, 1), Error);
  EXPECT_THROW(grid.coordinates(12), Error);
}

TEST(Grid, RefusesImpossibleExtents) {
  EXPECT_THROW(Grid({{2}, {0}}), Error);
  EXPECT_THROW(Grid({{65536}, {65536}}), Error);
}

TEST(Grid, Slices) {
  const Grid grid({{2}, {3, true}, {2}});
  EXPECT_EQ(grid.slice(9, {true, false, true}).ranks, (Ints{2, 3, 8, 9}));
  const Grid::Slice ring = grid.slice(9, {false, true, false});
  EXPECT_EQ(ring.ranks, (Ints{7, 9, 11}));
  EXPECT_TRUE(ring.grid.axes()[0].periodic);
  const Grid::Slice point = grid.slice(9, {false, false, false});
  EXPECT_EQ(point.ranks, Ints{9});
  EXPECT_TRUE(point.grid.axes().empty());
}

TEST(Graph, ChecksItsLists) {
  const Graph graph({2, 2, 3}, {1, 2, 0});
  EXPECT_EQ(graph.neighbours(0).size(), 2U);
  EXPECT_TRUE(graph.neighbours(1).empty());
  EXPECT_EQ(graph.neighbours(2)[0], 0);
  EXPECT_THROW(graph.neighbours(3), Error);
  EXPECT_THROW(Graph({2, 1}, {0}), Error);
  EXPECT_THROW(Graph({1, 2}, {0, 2}), Error);
}

// The edges between hosts before and after placing.
std::pair<int, int> cuts(const Grid& grid, const Ints& hosts) {
  Ints unmoved(hosts.size());
  std::iota(unmoved.begin(), unmoved.end(), 0);
  const Ints order = reorder_by_host(grid, hosts);
  EXPECT_TRUE(std::ranges::is_permutation(order, unmoved));
  return {edges_between_hosts(grid, hosts, unmoved), edges_between_hosts(grid, hosts, order)};
}

Ints in_blocks(const Ints& sizes) {
  Ints hosts;
  for (int host = 0; host < std::ssize(sizes); ++host) hosts.insert(hosts.end(), sizes[host], host);
  return hosts;
}

TEST(Reordering, CutsTheEdgesBetweenHosts) {
  EXPECT_EQ(cuts(Grid({{16}, {16}}), in_blocks(Ints(16, 16))), std::pair(240, 96));
  EXPECT_EQ(cuts(Grid({{8, true}, {8, true}, {8, true}}), in_blocks(Ints(8, 64))),
            std::pair(512, 384));
  EXPECT_EQ(cuts(Grid({{4}, {1}, {6}}), in_blocks(Ints(6, 4))), std::pair(22, 14));
  EXPECT_EQ(cuts(Grid({{2}, {12}}), in_blocks({10, 8, 6})), std::pair(14, 4));

  Ints round_robin(64);
  for (int rank = 0; rank < 64; ++rank) round_robin[rank] = rank % 4;
  EXPECT_EQ(cuts(Grid({{8}, {8}}), round_robin), std::pair(56, 16));
}

TEST(Reordering, LeavesAGoodOrderAlone) {
  EXPECT_EQ(reorder_by_host(Grid({{2}, {2}}), Ints{1, 1, 0, 0}), (Ints{0, 1, 2, 3}));
}

TEST(Reordering, IsNeverWorse) {
  std::mt19937 random(5);
  const auto upto = [&](int most) { return static_cast<int>(1 + random() % most); };
  for (int trial = 0; trial < 100; ++trial) {
    const Grid grid({{upto(5), upto(2) == 1}, {upto(5), upto(2) == 1}, {upto(3)}});
    Ints hosts(grid.size());
    std::ranges::generate(hosts, [&, count = upto(6)] { return upto(count); });
    const auto [before, after] = cuts(grid, hosts);
    EXPECT_LE(after, before);
  }
}

}  // namespace
}  // namespace minimpi::topo
