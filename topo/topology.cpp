#include "topo/topology.hpp"

namespace minimpi::topo {
namespace {

void add_hop(Route& route, Rank self, std::optional<Rank> peer, std::size_t block) {
  if (peer == self) {
    route.loops.push_back(static_cast<int>(block));
  } else if (peer) {
    route.hops.push_back({*peer, static_cast<int>(block)});
  }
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
    add_hop(outgoing_, rank, below, 2 * axis);
    add_hop(outgoing_, rank, above, 2 * axis + 1);
    add_hop(incoming_, rank, above, 2 * axis + 1);
    add_hop(incoming_, rank, below, 2 * axis);
  }
}

Topology::Topology(Graph graph, Rank rank) : shape_(std::move(graph)) {
  for (const Rank peer : std::get<Graph>(shape_).neighbours(rank)) {
    add_hop(outgoing_, rank, peer, outgoing_.blocks++);
  }
  incoming_ = outgoing_;
}

Topology::Topology(DistributedGraph graph, Rank rank) : shape_(std::move(graph)) {
  const auto& links = std::get<DistributedGraph>(shape_);
  for (const auto& link : links.destinations)
    add_hop(outgoing_, rank, link.peer, outgoing_.blocks++);
  for (const auto& link : links.sources) add_hop(incoming_, rank, link.peer, incoming_.blocks++);
}

}  // namespace minimpi::topo
