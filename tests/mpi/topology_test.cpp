// ranks: 4

#include "communicators.hpp"

namespace harness {
namespace {

MPI_Comm grid_over_world(const Ints& dims, const Ints& periods) {
  MPI_Comm grid;
  MPI_Cart_create(MPI_COMM_WORLD, static_cast<int>(dims.size()), dims.data(), periods.data(), 1,
                  &grid);
  return grid;
}

int kind_of_topology(MPI_Comm comm) {
  int kind = 0;
  MPI_Topo_test(comm, &kind);
  return kind;
}

int dimensions_of(MPI_Comm comm) {
  int count = -1;
  MPI_Cartdim_get(comm, &count);
  return count;
}

}  // namespace

MPI_CASE(a_ring_wraps_any_distance) {
  MPI_Comm ring = grid_over_world({4}, {1});
  Ints got(3);
  MPI_Cart_shift(ring, 0, -5, &got[0], &got[1]);
  MPI_Cart_rank(ring, Ints{-1}.data(), &got[2]);
  CHECK_EQ(got, Ints{(rank() + 1) % 4, (rank() + 3) % 4, 3});
  MPI_Comm_free(&ring);
}

MPI_CASE(a_small_grid_leaves_ranks_out) {
  int mapped = 0;
  MPI_Cart_map(MPI_COMM_WORLD, 1, Ints{3}.data(), Ints{0}.data(), &mapped);
  CHECK_EQ(mapped, rank() < 3 ? rank() : MPI_UNDEFINED);
  CHECK_EQ(roll_call(grid_over_world({3}, {0})), rank() < 3 ? counting(3) : Ints{});
  CHECK_EQ(roll_call(grid_over_world({}, {})), rank() == 0 ? Ints{0} : Ints{});
}

MPI_CASE(grids_are_sliced_down_to_no_dimensions) {
  MPI_Comm grid = grid_over_world({2, 2}, {1, 0});
  MPI_Comm part;
  MPI_Cart_sub(grid, Ints{1, 0}.data(), &part);
  CHECK(dimensions_of(part) == 1 && roll_call(part) == Ints{rank() % 2, rank() % 2 + 2});
  MPI_Cart_sub(grid, Ints{0, 0}.data(), &part);
  CHECK(dimensions_of(part) == 0 && roll_call(part) == Ints{rank()});
  MPI_Comm_dup(grid, &part);
  CHECK(kind_of_topology(part) == MPI_CART && roll_call(part) == counting(4));
  MPI_Comm_split(grid, 0, 0, &part);
  CHECK(kind_of_topology(part) == MPI_UNDEFINED && roll_call(part) == counting(4));
  MPI_Comm_free(&grid);
}

MPI_CASE(grid_queries_stop_at_maxdims) {
  MPI_Comm grid = grid_over_world({2, 1, 2}, {5, 0, 0});
  Ints dims(4, -1);
  Ints periods(4, -1);
  Ints coords(4, -1);
  MPI_Cart_get(grid, 2, dims.data(), periods.data(), coords.data());
  CHECK(dims == Ints{2, 1, -1, -1} && periods == Ints{1, 0, -1, -1});
  CHECK_EQ(coords, Ints{rank() / 2, 0, -1, -1});
  MPI_Cart_coords(grid, 3, 4, coords.data());
  CHECK_EQ(coords, Ints{1, 0, 1, -1});
  MPI_Cart_shift(grid, 2, 2, &coords[0], &coords[1]);
  CHECK(coords[0] == MPI_PROC_NULL && coords[1] == MPI_PROC_NULL);
  MPI_Comm_free(&grid);
}

MPI_CASE(a_graph_gives_back_its_lists) {
  const Ints index{2, 3, 4};
  const Ints edges{2, 1, 0, 0};
  MPI_Comm graph;
  MPI_Graph_create(MPI_COMM_WORLD, 3, index.data(), edges.data(), 0, &graph);
  CHECK_EQ(graph == MPI_COMM_NULL, rank() == 3);
  if (rank() == 3) return;
  Ints got_index(3);
  Ints got(4, -1);
  MPI_Graph_neighbors(graph, 0, 1, got.data());
  MPI_Graph_neighbors_count(graph, 1, &got[2]);
  CHECK_EQ(got, Ints{2, -1, 1, -1});
  MPI_Graph_get(graph, 3, 4, got_index.data(), got.data());
  CHECK(got_index == index && got == edges && kind_of_topology(graph) == MPI_GRAPH);
  MPI_Comm_free(&graph);
}

MPI_CASE(any_rank_may_name_a_distributed_graphs_edges) {
  // Each rank speaks for the next, which gets an edge to rank 0 and one to itself.
  const int next = (rank() + 1) % 4;
  MPI_Comm graph;
  MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &next, Ints{2}.data(), Ints{0, next}.data(),
                        Ints{10 + next, 20}.data(), MPI_INFO_NULL, 0, &graph);
  Ints counts(3);
  MPI_Dist_graph_neighbors_count(graph, &counts[0], &counts[1], &counts[2]);
  CHECK_EQ(counts, Ints{rank() == 0 ? 5 : 1, 2, 1});
  Ints sources(counts[0]);
  Ints weights(counts[0]);
  Ints destinations(2);
  MPI_Dist_graph_neighbors(graph, counts[0], sources.data(), weights.data(), 2, destinations.data(),
                           MPI_UNWEIGHTED);
  CHECK_EQ(sources, rank() == 0 ? Ints{1, 2, 3, 0, 0} : Ints{rank()});
  CHECK_EQ(weights, rank() == 0 ? Ints{11, 12, 13, 10, 20} : Ints{20});
  CHECK(destinations == Ints{0, rank()} && kind_of_topology(graph) == MPI_DIST_GRAPH);
  MPI_Comm_free(&graph);
}

MPI_CASE(bad_topologies_are_refused) {
  MPI_Comm made;
  int result = 0;
  const Ints zeros(3);
  CHECK_ERROR(MPI_ERR_DIMS, MPI_Dims_create(7, 3, Ints{0, 3, 0}.data()));
  CHECK_ERROR(MPI_ERR_ARG,
              MPI_Cart_create(MPI_COMM_WORLD, 1, Ints{5}.data(), zeros.data(), 0, &made));
  CHECK_ERROR(MPI_ERR_DIMS,
              MPI_Cart_create(MPI_COMM_WORLD, 1, zeros.data(), zeros.data(), 0, &made));
  CHECK_ERROR(MPI_ERR_TOPOLOGY, MPI_Cartdim_get(MPI_COMM_WORLD, &result));
  CHECK_ERROR(MPI_ERR_RANK,
              MPI_Graph_create(MPI_COMM_WORLD, 1, Ints{1}.data(), Ints{1}.data(), 0, &made));
  CHECK_ERROR(MPI_ERR_ARG,
              MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, zeros.data(), MPI_WEIGHTS_EMPTY, 0,
                                             nullptr, MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &made));
  CHECK_ERROR(MPI_ERR_TOPOLOGY, MPI_Neighbor_allgather(zeros.data(), 1, MPI_INT, &result, 1,
                                                       MPI_INT, MPI_COMM_WORLD));
}

}  // namespace harness
