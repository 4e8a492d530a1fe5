#include "api/c/entry.hpp"
#include "api/c/topology.hpp"
#include "topo/dims.hpp"
#include "topo/reorder.hpp"

namespace minimpi::c {
namespace {

using topo::Grid;

const Grid& grid_of(MPI_Comm comm) { return to_shape<Grid>(comm, "a Cartesian grid"); }

// An array with an entry for each dimension.
template <class T>
std::span<T> per_axis(T* first, MPI_Count dimensions, const char* name) {
  if (dimensions < 0) reject(MPI_ERR_DIMS, "a grid cannot have {} dimensions", dimensions);
  return to_span(first, dimensions, name);
}

Grid to_grid(int dimensions, const int* extents, const int* periods) {
  std::vector<topo::Axis> axes;
  per_axis(periods, dimensions, "periods");
  for (const int extent : per_axis(extents, dimensions, "extents")) {
    axes.push_back({extent, periods[axes.size()] != 0});
  }
  return Grid(std::move(axes));
}

std::vector<Rank> grid_order(const Comm& parent, const Grid& grid, bool reorder) {
  std::vector<Rank> ranks = first_ranks(parent, grid.size());
  if (!reorder) return ranks;
  std::vector<int> hosts = parent.peers.hosts();
  hosts.resize(ranks.size());
  return topo::reorder_by_host(grid, hosts);
}

Ref<Comm> create_grid(Comm& parent, const Grid& grid, bool reorder) {
  return shaped(arranged(parent, grid_order(parent, grid, reorder)), grid);
}

Rank map_to_grid(const Comm& parent, const Grid& grid) {
  return place_among(grid_order(parent, grid, true), parent.peers.rank());
}

Ref<Comm> slice_grid(MPI_Comm comm, const int* keep) {
  const Grid& grid = grid_of(comm);
  const auto kept = per_axis(keep, std::ssize(grid.axes()), "dimensions to keep");
  Grid::Slice slice = grid.slice(to_comm(comm).peers.rank(), {kept.begin(), kept.end()});
  return shaped(arranged(to_comm(comm), slice.ranks), std::move(slice.grid));
}

void describe_grid(MPI_Comm comm, int capacity, int* extents, int* periods, int* coordinates) {
  const Grid& grid = grid_of(comm);
  write_list(grid.axes(), extents, capacity, "extents", &topo::Axis::extent);
  write_list(grid.axes(), periods, capacity, "periods", &topo::Axis::periodic);
  write_list(grid.coordinates(to_comm(comm).peers.rank()), coordinates, capacity, "coordinates");
}

Rank rank_in_grid(const Grid& grid, const int* coordinates) {
  return grid.rank_at(per_axis(coordinates, std::ssize(grid.axes()), "coordinates"));
}

Rank neighbour_in_grid(MPI_Comm comm, int axis, std::int64_t steps) {
  return grid_of(comm).shifted(to_comm(comm).peers.rank(), axis, steps).value_or(MPI_PROC_NULL);
}

}  // namespace

MINIMPI_ENTRY(MPI_Dims_create, (int nnodes, int ndims, int dims[]), kNoComm,
              topo::balance_dims(nnodes, per_axis(dims, ndims, "extents")))
MINIMPI_ENTRY(MPI_Cart_create,
              (MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder,
               MPI_Comm* comm_cart),
              comm_old, produce(comm_cart, [&] {
                return create_grid(to_intracomm(comm_old), to_grid(ndims, dims, periods),
                                   reorder != 0);
              }))
MINIMPI_ENTRY(MPI_Cart_map,
              (MPI_Comm comm, int ndims, const int dims[], const int periods[], int* newrank), comm,
              out(newrank) = map_to_grid(to_intracomm(comm), to_grid(ndims, dims, periods)))
MINIMPI_ENTRY(MPI_Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm* newcomm), comm,
              produce(newcomm, [&] { return slice_grid(comm, remain_dims); }))

MINIMPI_ENTRY(MPI_Cartdim_get, (MPI_Comm comm, int* ndims), comm,
              out(ndims) = static_cast<int>(grid_of(comm).axes().size()))
MINIMPI_ENTRY(MPI_Cart_get, (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]),
              comm, describe_grid(comm, maxdims, dims, periods, coords))
MINIMPI_ENTRY(MPI_Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]), comm,
              write_list(grid_of(comm).coordinates(rank), coords, maxdims, "coordinates"))
MINIMPI_ENTRY(MPI_Cart_rank, (MPI_Comm comm, const int coords[], int* rank), comm,
              out(rank) = rank_in_grid(grid_of(comm), coords))
MINIMPI_ENTRY(MPI_Cart_shift,
              (MPI_Comm comm, int direction, int disp, int* rank_source, int* rank_dest), comm, {
                out(rank_source) = neighbour_in_grid(comm, direction, -std::int64_t{disp});
                out(rank_dest) = neighbour_in_grid(comm, direction, disp);
              })

}  // namespace minimpi::c
