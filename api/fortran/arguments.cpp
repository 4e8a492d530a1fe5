#include "api/fortran/arguments.hpp"

namespace minimpi::fortran {
namespace {

struct Degrees {
  int sources = 0;
  int destinations = 0;
};

// Zero without a topology, which the C call then refuses.
Degrees degrees_of(MPI_Comm comm) {
  int topology = MPI_UNDEFINED;
  if (comm != MPI_COMM_NULL) PMPI_Topo_test(comm, &topology);
  Degrees degrees;
  if (topology == MPI_DIST_GRAPH) {
    int weighted = 0;
    PMPI_Dist_graph_neighbors_count(comm, &degrees.sources, &degrees.destinations, &weighted);
  } else if (topology == MPI_GRAPH) {
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Graph_neighbors_count(comm, rank, &degrees.sources);
    degrees.destinations = degrees.sources;
  } else if (topology == MPI_CART) {
    int dimensions = 0;
    PMPI_Cartdim_get(comm, &dimensions);
    degrees = {2 * dimensions, 2 * dimensions};
  }
  return degrees;
}

}  // namespace

int count_peers(MPI_Comm comm) {
  int is_inter = 0;
  if (comm == MPI_COMM_NULL || PMPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS) return 0;
  int peers = 0;
  (is_inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &peers);
  return peers;
}

int count_sources(MPI_Comm comm) { return degrees_of(comm).sources; }

int count_destinations(MPI_Comm comm) { return degrees_of(comm).destinations; }

bool is_root(int root, MPI_Comm comm) {
  int rank = 0;
  return comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}

}  // namespace minimpi::fortran
