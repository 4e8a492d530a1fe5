#include "topo/topology.hpp"

namespace minimpi::topo {
namespace {

void append(Route& route, Rank peer) {
  route.hops.push_back({peer, static_cast<int>(route.blocks++)});
}

}  // namespace

// Each axis has two blocks: that of the neighbour below, then that of the one above. What goes
// down arrives from above. On a periodic axis of one or two cells both neighbours are one rank,
// whose messages match in order, so the receives are posted the other way round.
Topology::Topology(Grid grid, Rank rank) : shape_(std::move(grid)) {
  const Grid& cells = std::get<Grid>(shape_);
  outgoing_.blocks = incoming_.blocks = 2 * cells.axes().size();
  for (std::size_t axis = 0; axis < cells.axes().size(); ++axis) {
    const auto below = cells.shifted(rank, axis, -1);
    const auto above = cells.shifted(rank, axis, 1);
    const int block = static_cast<int>(2 * axis);
    if (below) outgoing_.hops.push_back({*below, block});
    if (above) outgoing_.hops.push_back({*above, block + 1});
    if (above) incoming_.hops.push_back({*above, block + 1});
    if (below) incoming_.hops.push_back({*below, block});
  }
}

Topology::Topology(Graph graph, Rank rank) : shape_(std::move(graph)) {
  for (const Rank peer : std::get<Graph>(shape_).neighbours(rank)) append(outgoing_, peer);
  incoming_ = outgoing_;
}

Topology::Topology(DistributedGraph graph) : shape_(std::move(graph)) {
  const auto& links = std::get<DistributedGraph>(shape_);
  for (const auto& link : links.destinations) append(outgoing_, link.peer);
  for (const auto& link : links.sources) append(incoming_, link.peer);
}

}  // namespace minimpi::topo
