#pragma once

#include <variant>

#include "topo/graph.hpp"
#include "topo/grid.hpp"

namespace minimpi::topo {

// The messages of a neighbour exchange that one rank sends, or those that it receives.
struct Route {
  struct Hop {
    Rank peer;
    int block;  // its place in the caller's buffer
  };

  std::vector<Hop> hops;   // to or from other ranks, in the order to post them
  std::vector<int> loops;  // the blocks to or from this rank itself, likewise
  std::size_t blocks = 0;  // includes those beyond a grid's edge
};

// The shape of a communicator, and whom that makes one rank's neighbours.
class Topology {
 public:
  Topology(Grid grid, Rank rank);
  Topology(Graph graph, Rank rank);
  Topology(DistributedGraph graph, Rank rank);

  // Null if it has another shape.
  template <class Shape>
  const Shape* as() const {
    return std::get_if<Shape>(&shape_);
  }

  const Route& outgoing() const { return outgoing_; }
  const Route& incoming() const { return incoming_; }

 private:
  std::variant<Grid, Graph, DistributedGraph> shape_;
  Route outgoing_;
  Route incoming_;
};

}  // namespace minimpi::topo
