#pragma once

#include <minimpi/group.hpp>

#include "topo/grid.hpp"

namespace minimpi {

using topo::Axis;

// A group whose members are the cells of a grid, in row-major order.
class MINIMPI_PUBLIC Cartesian : public Group {
 public:
  // The cells on either side along an axis; kNobody beyond an edge.
  struct Shift {
    Rank from;
    Rank to;
  };

  Cartesian() = default;
  // A collective of `parent` that sends nothing. The grid has a cell for each member; extents of 0
  // are chosen to make it so, and as nearly square as can be.
  Cartesian(Group& parent, std::vector<Axis> axes);

  // Its axes, and the ranks and coordinates of all cells.
  const topo::Grid& grid() const;
  std::vector<int> coordinates() const { return grid().coordinates(rank()); }
  Shift shift(std::size_t axis, int steps = 1) const;
  // The row, column or plane through this cell that has the axes to keep. A collective as well.
  Cartesian slice(const std::vector<bool>& keep);

  // There are two blocks for each axis: the lower neighbour's, then the upper one's. Blocks beyond
  // an edge are left alone.

  void neighbour_allgather(Input own, const Outputs& in, const Limit& limit = {}) {
    perform({.send = own, .recv_blocks = &in, .neighbours = detail::Neighbours::allgather}, limit);
  }
  Request<> ineighbour_allgather(LastingInput own, const Outputs& in, const Limit& limit = {}) {
    return launch({.send = own, .recv_blocks = &in, .neighbours = detail::Neighbours::allgather},
                  limit);
  }
  void neighbour_alltoall(const Inputs& out, const Outputs& in, const Limit& limit = {}) {
    perform({.send_blocks = &out, .recv_blocks = &in, .neighbours = detail::Neighbours::alltoall},
            limit);
  }
  Request<> ineighbour_alltoall(const Inputs& out, const Outputs& in, const Limit& limit = {}) {
    return launch(
        {.send_blocks = &out, .recv_blocks = &in, .neighbours = detail::Neighbours::alltoall},
        limit);
  }
};

}  // namespace minimpi
