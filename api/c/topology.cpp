#include "api/c/topology.hpp"

#include <numeric>

#include "api/c/entry.hpp"

namespace minimpi::c {
namespace {

int topology_kind(const topo::Topology* topology) {
  if (topology == nullptr) return MPI_UNDEFINED;
  if (topology->as<topo::Grid>() != nullptr) return MPI_CART;
  return topology->as<topo::Graph>() != nullptr ? MPI_GRAPH : MPI_DIST_GRAPH;
}

}  // namespace

std::vector<Rank> first_ranks(const Comm& parent, Rank count) {
  if (count > parent.peers.size()) {
    reject(MPI_ERR_ARG, "the topology needs {} ranks, but the communicator has {}", count,
           parent.peers.size());
  }
  std::vector<Rank> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

// Ranks may give different orders, which are then disjoint.
Ref<Comm> arranged(Comm& parent, std::span<const Rank> order) {
  const ContextId family = parent.next_context();
  if (place_among(order, parent.peers.rank()) == MPI_UNDEFINED) return {};
  return make_child(parent, parent.peers.view(order, derive_context(family, order.front())));
}

MINIMPI_ENTRY(MPI_Topo_test, (MPI_Comm comm, int* status), comm,
              out(status) = topology_kind(to_comm(comm).topology.get()))

}  // namespace minimpi::c
