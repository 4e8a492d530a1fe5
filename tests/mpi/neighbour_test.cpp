// ranks: 1 2 6

#include <algorithm>

#include "communicators.hpp"

namespace harness {
namespace {

// Runs a collective in each of its three forms, and checks what it leaves in `got`.
#define CHECK_NEIGHBOUR_FORMS(name, expected, ...)                                   \
  for (const int form : {0, 1, 2}) {                                                 \
    MPI_Request request = MPI_REQUEST_NULL;                                          \
    std::ranges::fill(got, -1);                                                      \
    if (form == 0) MPI_Neighbor_##name(__VA_ARGS__);                                 \
    if (form == 1) MPI_Ineighbor_##name(__VA_ARGS__, &request);                      \
    if (form == 2) MPI_Neighbor_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request); \
    for (int start = 0; form == 2 && start < 2; ++start) {                           \
      MPI_Wait(&request, MPI_STATUS_IGNORE);                                         \
      std::ranges::fill(got, -1);                                                    \
      MPI_Start(&request);                                                           \
    }                                                                                \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                           \
    if (form == 2) MPI_Request_free(&request);                                       \
    CHECK_EQ(got, expected);                                                         \
  }

// Rank r sends 10 r + b as block b, so `blocks` names the sender and the block for each slot, or
// is -1 where nothing may be written. It frees the communicator.
void check_neighbour_collectives(MPI_Comm comm, int outdegree, const Ints& blocks) {
  const int most = std::max(outdegree, static_cast<int>(blocks.size()));
  Ints sent = counting(most + 1);
  for (int& each : sent) each += 10 * rank_in(comm);
  Ints firsts = blocks;
  for (int& each : firsts) each -= std::max(each, 0) % 10;
  const Ints ones(most, 1);
  const Ints places = counting(most);
  const std::vector<MPI_Datatype> types(most, MPI_INT);
  std::vector<MPI_Aint> offsets(places.begin(), places.end());
  for (MPI_Aint& each : offsets) each *= sizeof(int);
  Ints got(blocks.size());

  CHECK_NEIGHBOUR_FORMS(allgather, firsts, sent.data(), 1, MPI_INT, got.data(), 1, MPI_INT, comm)
  CHECK_NEIGHBOUR_FORMS(allgatherv, firsts, sent.data(), 1, MPI_INT, got.data(), ones.data(),
                        places.data(), MPI_INT, comm)
  CHECK_NEIGHBOUR_FORMS(alltoall, blocks, sent.data(), 1, MPI_INT, got.data(), 1, MPI_INT, comm)
  CHECK_NEIGHBOUR_FORMS(alltoallv, blocks, sent.data(), ones.data(), places.data(), MPI_INT,
                        got.data(), ones.data(), places.data(), MPI_INT, comm)
  CHECK_NEIGHBOUR_FORMS(alltoallw, blocks, sent.data(), ones.data(), offsets.data(), types.data(),
                        got.data(), ones.data(), offsets.data(), types.data(), comm)
  MPI_Comm_free(&comm);
}

}  // namespace

MPI_CASE(on_a_ring_what_goes_down_arrives_from_above) {
  MPI_Comm ring;
  MPI_Cart_create(MPI_COMM_WORLD, 1, Ints{size()}.data(), Ints{1}.data(), 0, &ring);
  check_neighbour_collectives(
      ring, 2, {10 * ((rank() + size() - 1) % size()) + 1, 10 * ((rank() + 1) % size())});
}

MPI_CASE(grids_of_every_periodicity_exchange) {
  Ints dims(3);
  MPI_Dims_create(size(), 3, dims.data());
  for (int periodic = 0; periodic < 8; ++periodic) {
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 3, dims.data(),
                    Ints{periodic & 1, periodic & 2, periodic & 4}.data(), 1, &grid);
    Ints blocks(6);
    for (int slot = 0; slot < 6; slot += 2)
      MPI_Cart_shift(grid, slot / 2, 1, &blocks[slot], &blocks[slot + 1]);
    for (int slot = 0; slot < 6; ++slot) {
      blocks[slot] = blocks[slot] == MPI_PROC_NULL ? -1 : 10 * blocks[slot] + (slot ^ 1);
    }
    check_neighbour_collectives(grid, 6, blocks);
  }
}

MPI_CASE(graphs_match_repeated_edges_in_list_order) {
  Ints index;
  Ints edges;
  for (const int node : counting(size())) {
    edges.insert(edges.end(), 2, size() - 1 - node);
    index.push_back(2 * node + 2);
  }
  MPI_Comm graph;
  MPI_Graph_create(MPI_COMM_WORLD, size(), index.data(), edges.data(), 0, &graph);
  const int opposite = size() - 1 - rank();
  check_neighbour_collectives(graph, 2, {10 * opposite, 10 * opposite + 1});
}

MPI_CASE(a_star_has_ranks_that_only_send) {
  const Ints sources = rank() == 0 ? counting(size()) : Ints{};
  MPI_Comm star;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, static_cast<int>(sources.size()), sources.data(),
                                 MPI_UNWEIGHTED, 1, Ints{0}.data(), MPI_UNWEIGHTED, MPI_INFO_NULL,
                                 0, &star);
  Ints blocks = sources;
  for (int& each : blocks) each *= 10;
  check_neighbour_collectives(star, 1, blocks);
}

MPI_CASE(a_lopsided_graph_fails_only_when_used) {
  const int self = 0;
  int got = -1;
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 1, &self, MPI_UNWEIGHTED, 0, nullptr,
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
  MPI_Comm_set_errhandler(graph, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_ERR_TOPOLOGY, MPI_Neighbor_allgather(&self, 1, MPI_INT, &got, 1, MPI_INT, graph));
  MPI_Comm_free(&graph);
}

}  // namespace harness
