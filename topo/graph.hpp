#pragma once

#include <span>
#include <vector>

#include "runtime/envelope.hpp"

namespace minimpi::topo {

// A graph that every rank holds whole. Loops and repeated edges are allowed.
class Graph {
 public:
  // Node n's neighbours are edges[ends[n - 1]] up to edges[ends[n]]. Checks its arguments.
  Graph(std::vector<int> ends, std::vector<Rank> edges);

  Rank size() const { return static_cast<Rank>(ends_.size()); }
  std::span<const int> ends() const { return ends_; }
  std::span<const Rank> edges() const { return edges_; }
  std::span<const Rank> neighbours(Rank rank) const;

 private:
  std::vector<int> ends_;
  std::vector<Rank> edges_;
};

// One rank's own edges of a graph that no rank holds whole.
struct DistributedGraph {
  struct Link {
    Rank peer;
    int weight;
  };

  std::vector<Link> sources;
  std::vector<Link> destinations;
  bool weighted = false;
};

struct Edge {
  Rank from;
  Rank to;
  int weight;
};

// Throws unless the edge has a proper weight and joins two of so many nodes.
void check_edge(const Edge& edge, Rank nodes);

}  // namespace minimpi::topo
