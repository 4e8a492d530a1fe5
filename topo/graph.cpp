#include "topo/graph.hpp"

#include "runtime/error.hpp"

namespace minimpi::topo {
namespace {

void check_node(Rank rank, Rank nodes) {
  if (rank < 0 || rank >= nodes) {
    fail(Fault::invalid_rank, "rank {} is not in a graph of {} nodes", rank, nodes);
  }
}

}  // namespace

Graph::Graph(std::vector<int> ends, std::vector<Rank> edges)
    : ends_(std::move(ends)), edges_(std::move(edges)) {
  int previous = 0;
  for (const int end : ends_) {
    if (end < previous)
      fail(Fault::invalid_argument, "the index falls from {} to {}", previous, end);
    previous = end;
  }
  if (std::ssize(edges_) != previous) {
    fail(Fault::invalid_argument, "the index counts {} edges, not {}", previous, edges_.size());
  }
  for (const Rank neighbour : edges_) check_node(neighbour, size());
}

std::span<const Rank> Graph::neighbours(Rank rank) const {
  check_node(rank, size());
  const int begin = rank == 0 ? 0 : ends_[rank - 1];
  return edges().subspan(begin, ends_[rank] - begin);
}

void check_edge(const Edge& edge, Rank nodes) {
  check_node(edge.from, nodes);
  check_node(edge.to, nodes);
  if (edge.weight < 0) fail(Fault::invalid_argument, "weight {} is negative", edge.weight);
}

}  // namespace minimpi::topo
