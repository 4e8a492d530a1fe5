#include "topo/reorder.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace minimpi::topo {
namespace {

// Both methods below list the cells so that each host, in turn, takes as many as it has ranks.
using CellList = std::vector<Rank>;

CellList row_major(const Grid& grid) {
  CellList cells(grid.size());
  std::iota(cells.begin(), cells.end(), 0);
  return cells;
}

struct Tiling {
  std::vector<int> tile;  // its extents, last axis first
  std::int64_t cut = 0;
};

// The tile of `volume` cells that covers the axes from `first` on, cutting the fewest edges.
std::optional<Tiling> best_tiling(const Grid& grid, std::size_t first, int volume) {
  const std::span<const Axis> axes = grid.axes();
  if (first == axes.size()) return volume == 1 ? std::optional(Tiling{}) : std::nullopt;
  std::optional<Tiling> best;
  for (int side = 1; side <= std::min(volume, axes[first].extent); ++side) {
    if (volume % side != 0 || axes[first].extent % side != 0) continue;
    auto tiling = best_tiling(grid, first + 1, volume / side);
    if (!tiling) continue;
    const int tiles = axes[first].extent / side;
    const int planes = axes[first].periodic && tiles > 1 ? tiles : tiles - 1;
    tiling->cut += std::int64_t{planes} * (grid.size() / axes[first].extent);
    tiling->tile.push_back(side);
    if (!best || tiling->cut < best->cut) best = std::move(tiling);
  }
  return best;
}

// For hosts of one size.
CellList by_tiles(const Grid& grid, const Tiling& tiling) {
  const std::span<const Axis> axes = grid.axes();
  std::vector<int> tile_of(grid.size());
  for (Rank cell = 0; cell < grid.size(); ++cell) {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const int side = tiling.tile[axes.size() - 1 - axis];
      tile_of[cell] *= axes[axis].extent / side;
      tile_of[cell] += grid.coordinate(cell, axis) / side;
    }
  }
  CellList cells = row_major(grid);
  std::ranges::stable_sort(cells, {}, [&](Rank cell) { return tile_of[cell]; });
  return cells;
}

// For hosts of any sizes: recursive coordinate bisection. Half of the hosts take one end of the
// region's longest axis, and the others the rest.
void bisect(const Grid& grid, std::span<Rank> cells, std::span<const int> host_sizes) {
  if (host_sizes.size() == 1) return;
  std::size_t longest = 0;
  int length = 0;
  for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
    const auto along = [&](Rank cell) { return grid.coordinate(cell, axis); };
    const auto [low, high] = std::ranges::minmax(cells, {}, along);
    if (along(high) - along(low) > length) {
      length = along(high) - along(low);
      longest = axis;
    }
  }
  std::ranges::sort(cells, {},
                    [&](Rank cell) { return std::pair(grid.coordinate(cell, longest), cell); });
  const auto first_hosts = host_sizes.first(host_sizes.size() / 2);
  const auto first_cells = std::accumulate(first_hosts.begin(), first_hosts.end(), std::size_t{0});
  bisect(grid, cells.first(first_cells), first_hosts);
  bisect(grid, cells.subspan(first_cells), host_sizes.subspan(first_hosts.size()));
}

// Axes of extent 1 change neither a cell's number nor any edge.
Grid without_flat_axes(const Grid& grid) {
  std::vector<Axis> axes(grid.axes().begin(), grid.axes().end());
  std::erase_if(axes, [](const Axis& axis) { return axis.extent == 1; });
  return Grid(std::move(axes));
}

}  // namespace

std::int64_t edges_between_hosts(const Grid& grid, std::span<const int> hosts,
                                 std::span<const Rank> order) {
  std::int64_t edges = 0;
  for (Rank cell = 0; cell < grid.size(); ++cell) {
    for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
      const auto next = grid.shifted(cell, axis, 1);
      if (next && hosts[order[cell]] != hosts[order[*next]]) ++edges;
    }
  }
  return edges;
}

std::vector<Rank> reorder_by_host(const Grid& grid, std::span<const int> hosts) {
  std::vector<Rank> best = row_major(grid);
  std::map<int, int> ranks_on;
  for (const int host : hosts) ++ranks_on[host];
  if (ranks_on.size() == 1 || ranks_on.size() == hosts.size()) return best;

  std::vector<int> host_sizes;
  host_sizes.reserve(ranks_on.size());
  for (const auto& [host, size] : ranks_on) host_sizes.push_back(size);
  std::vector<Rank> ranks = best;
  std::ranges::stable_sort(ranks, {}, [&](Rank rank) { return hosts[rank]; });

  const Grid shape = without_flat_axes(grid);
  std::int64_t fewest = edges_between_hosts(shape, hosts, best);
  const auto consider = [&](const CellList& cells) {
    std::vector<Rank> order(cells.size());
    for (std::size_t at = 0; at < cells.size(); ++at) order[cells[at]] = ranks[at];
    if (const auto edges = edges_between_hosts(shape, hosts, order); edges < fewest) {
      fewest = edges;
      best = std::move(order);
    }
  };

  if (std::ranges::min(host_sizes) == std::ranges::max(host_sizes)) {
    if (const auto tiling = best_tiling(shape, 0, host_sizes[0]))
      consider(by_tiles(shape, *tiling));
  }
  CellList cells = row_major(shape);
  bisect(shape, cells, host_sizes);
  consider(cells);
  return best;
}

}  // namespace minimpi::topo
