// ranks: 8

#include "communicators.hpp"

namespace harness {
namespace {

// Frees the grid.
int edges_between_hosts(MPI_Comm grid, int own_host) {
  Ints hosts(4, own_host);
  MPI_Neighbor_allgather(&own_host, 1, MPI_INT, hosts.data(), 1, MPI_INT, grid);
  int edges = (hosts[1] != own_host) + (hosts[3] != own_host);
  MPI_Allreduce(MPI_IN_PLACE, &edges, 1, MPI_INT, MPI_SUM, grid);
  MPI_Comm_free(&grid);
  return edges;
}

}  // namespace

// The job has one host, two that take ranks in turn, or, over TCP, eight.
MPI_CASE(reordering_gives_each_host_a_block) {
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  const Ints neighbours = roll_call(host);
  const Ints dims{2, 4};
  const Ints periods{0, 0};
  int mapped = -1;
  MPI_Cart_map(MPI_COMM_WORLD, 2, dims.data(), periods.data(), &mapped);
  Ints edges;
  for (const int reorder : {0, 1}) {
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims.data(), periods.data(), reorder, &grid);
    CHECK_EQ(rank_in(grid), reorder ? mapped : rank());
    edges.push_back(edges_between_hosts(grid, neighbours.front()));
  }
  const auto hosts = size() / neighbours.size();
  CHECK_EQ(edges, hosts == 1 ? Ints{0, 0} : hosts == 2 ? Ints{6, 2} : Ints{10, 10});
}

}  // namespace harness
