#include "topo/grid.hpp"

#include "runtime/error.hpp"

namespace minimpi::topo {
namespace {

std::optional<int> onto_axis(const Axis& axis, std::int64_t position) {
  if (axis.periodic) position = (position % axis.extent + axis.extent) % axis.extent;
  if (position < 0 || position >= axis.extent) return std::nullopt;
  return static_cast<int>(position);
}

}  // namespace

Grid::Grid(std::vector<Axis> axes) : axes_(std::move(axes)), strides_(axes_.size()) {
  for (std::size_t axis = axes_.size(); axis-- > 0;) {
    const int extent = axes_[axis].extent;
    if (extent < 1) fail(Fault::invalid_dims, "dimension {} has extent {}", axis, extent);
    strides_[axis] = size_;
    if (__builtin_mul_overflow(size_, extent, &size_)) {
      fail(Fault::invalid_dims, "the grid has more cells than a job can have ranks");
    }
  }
}

void Grid::check_rank(Rank rank) const {
  if (rank < 0 || rank >= size_) {
    fail(Fault::invalid_rank, "rank {} is not in a grid of {}", rank, size_);
  }
}

int Grid::coordinate(Rank rank, std::size_t axis) const {
  check_rank(rank);
  if (axis >= axes_.size()) {
    fail(Fault::invalid_dims, "a grid of {} dimensions has no dimension {}", axes_.size(),
         static_cast<std::ptrdiff_t>(axis));
  }
  return rank / strides_[axis] % axes_[axis].extent;
}

std::vector<int> Grid::coordinates(Rank rank) const {
  check_rank(rank);
  std::vector<int> result(axes_.size());
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) result[axis] = coordinate(rank, axis);
  return result;
}

Rank Grid::rank_at(std::span<const int> coordinates) const {
  if (coordinates.size() != axes_.size()) {
    fail(Fault::invalid_dims, "{} coordinates for {} dimensions", coordinates.size(), axes_.size());
  }
  Rank rank = 0;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const auto position = onto_axis(axes_[axis], coordinates[axis]);
    if (!position) {
      fail(Fault::invalid_argument, "coordinate {} is outside dimension {}, of extent {}",
           coordinates[axis], axis, axes_[axis].extent);
    }
    rank += *position * strides_[axis];
  }
  return rank;
}

std::optional<Rank> Grid::shifted(Rank rank, std::size_t axis, std::int64_t steps) const {
  const int from = coordinate(rank, axis);
  const auto to = onto_axis(axes_[axis], from + steps);
  if (!to) return std::nullopt;
  return rank + (*to - from) * strides_[axis];
}

Grid::Slice Grid::slice(Rank rank, const std::vector<bool>& keep) const {
  check_rank(rank);
  if (keep.size() != axes_.size()) {
    fail(Fault::invalid_dims, "{} choices for {} dimensions", keep.size(), axes_.size());
  }
  std::vector<Axis> kept;
  std::vector<Rank> ranks{rank};
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (!keep[axis]) continue;
    kept.push_back(axes_[axis]);
    const int own = coordinate(rank, axis);
    std::vector<Rank> widened;
    for (const Rank cell : ranks) {
      for (int position = 0; position < axes_[axis].extent; ++position) {
        widened.push_back(cell + (position - own) * strides_[axis]);
      }
    }
    ranks = std::move(widened);
  }
  return {Grid(std::move(kept)), std::move(ranks)};
}

}  // namespace minimpi::topo
