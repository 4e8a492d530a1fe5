#pragma once

#include "topo/grid.hpp"

namespace minimpi::topo {

// Says which rank takes each cell, so that every host gets a compact block of the grid.
// `hosts[rank]` is that rank's host, one for each cell. Ranks stay where they are unless moving
// them leaves fewer edges between hosts.
std::vector<Rank> reorder_by_host(const Grid& grid, std::span<const int> hosts);

// The edges that join two hosts when rank `order[cell]` takes each cell.
std::int64_t edges_between_hosts(const Grid& grid, std::span<const int> hosts,
                                 std::span<const Rank> order);

}  // namespace minimpi::topo
