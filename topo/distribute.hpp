#pragma once

#include "collectives/team.hpp"
#include "topo/graph.hpp"

namespace minimpi::topo {

// A blocking collective in which any rank may name any edges, and each learns its own. They come
// in order of the rank that named them, so both ends list repeated edges alike.
DistributedGraph distribute_edges(Team& team, std::span<const Edge> edges, bool weighted);

}  // namespace minimpi::topo
