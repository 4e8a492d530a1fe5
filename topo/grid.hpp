#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/envelope.hpp"
#include "runtime/visibility.hpp"

namespace minimpi::topo {

struct Axis {
  int extent = 1;
  bool periodic = false;
};

// A Cartesian grid whose cells are ranks, in row-major order. With no axes it has one cell.
// Every function checks its arguments.
class MINIMPI_PUBLIC Grid {
 public:
  explicit Grid(std::vector<Axis> axes);

  std::span<const Axis> axes() const { return axes_; }
  Rank size() const { return size_; }

  int coordinate(Rank rank, std::size_t axis) const;
  std::vector<int> coordinates(Rank rank) const;
  // Coordinates wrap around on periodic axes.
  Rank rank_at(std::span<const int> coordinates) const;
  // The cell `steps` along an axis, or none beyond an edge.
  std::optional<Rank> shifted(Rank rank, std::size_t axis, std::int64_t steps) const;

  // The grid of the axes to keep, and the cells of the one such slice that holds `rank`.
  struct Slice;
  Slice slice(Rank rank, const std::vector<bool>& keep) const;

 private:
  void check_rank(Rank rank) const;

  std::vector<Axis> axes_;
  std::vector<Rank> strides_;
  Rank size_ = 1;
};

struct Grid::Slice {
  Grid grid;
  std::vector<Rank> ranks;
};

}  // namespace minimpi::topo
