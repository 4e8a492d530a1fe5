// Subarrays and distributed arrays: one level of nesting for each dimension, innermost first.

#include <functional>

#include "datatype/checked.hpp"
#include "datatype/constructors.hpp"
#include "datatype/derivation.hpp"

namespace minimpi {
namespace {

// The cells taken along one dimension of `size`: `blocks` whole blocks of `length`, `stride` apart
// from `start`, and then a shorter one of `rest`.
struct Selection {
  std::int64_t size;
  std::int64_t start;
  std::int64_t length;
  std::int64_t blocks = 1;
  std::int64_t stride = 0;
  std::int64_t rest = 0;
};

TypeBlocks select_cells(const Selection& taken, const Datatype& cell) {
  const std::int64_t unit = cell.extent();
  if (taken.rest == 0) {
    return {Integers::progression(taken.blocks, taken.length),
            Integers::progression(taken.blocks, taken.start, taken.stride), unit, TypeRef(cell)};
  }
  return {{1, taken.rest},
          {taken.start, taken.start + taken.blocks * taken.stride},
          unit,
          {},
          {make_vector(taken.blocks, taken.length, taken.stride, cell), TypeRef(cell)}};
}

TypeRef derive_array(Combiner combiner, std::vector<std::int64_t> arguments,
                     std::vector<Selection> dimensions, ArrayOrder order, const Datatype& old) {
  if (dimensions.empty()) fail(Fault::invalid_argument, "an array needs at least one dimension");
  if (order == ArrayOrder::c) std::ranges::reverse(dimensions);
  arguments.push_back(static_cast<std::int64_t>(order));

  const auto add_dimension = [](Recipe recipe, const Selection& taken, const Datatype& cell) {
    const Bounds whole{0, checked::multiply(taken.size, cell.extent())};
    return derive(std::move(recipe), select_cells(taken, cell), whole);
  };
  TypeRef cell(old);
  for (const Selection& taken : std::span(dimensions).first(dimensions.size() - 1)) {
    cell = add_dimension({combiner}, taken, *cell);
  }
  return add_dimension({combiner, TypeRef(old), std::move(arguments)}, dimensions.back(), *cell);
}

void check_array_size(std::size_t dimension, std::int64_t size) {
  if (size < 1) fail(Fault::invalid_argument, "dimension {} has the size {}", dimension, size);
}

// How many cells each process is dealt at a time.
std::int64_t dealt_at_a_time(std::size_t dimension, const DarrayAxis& axis) {
  if (axis.distribution == Distribution::none) {
    if (axis.processes == 1) return axis.size;
    fail(Fault::invalid_argument, "dimension {} is not distributed, but has {} processes",
         dimension, axis.processes);
  }
  const std::int64_t least =
      axis.distribution == Distribution::block ? (axis.size - 1) / axis.processes + 1 : 1;
  const std::int64_t length = axis.block.value_or(least);
  if (length < least) {
    fail(Fault::invalid_argument, "dimension {} has blocks of {}, and needs at least {}", dimension,
         length, least);
  }
  return std::min(length, axis.size);
}

// Every distribution is cyclic; some just never come round again.
Selection share_of(std::int64_t coordinate, std::int64_t length, const DarrayAxis& axis) {
  const std::int64_t whole_blocks = axis.size / length;
  const bool gets_last = whole_blocks % axis.processes == coordinate;
  const std::int64_t blocks =
      whole_blocks / axis.processes + (coordinate < whole_blocks % axis.processes ? 1 : 0);
  return {.size = axis.size,
          .start = checked::multiply(coordinate, length),
          .length = length,
          .blocks = blocks,
          .stride = checked::multiply(axis.processes, length),
          .rest = gets_last ? axis.size % length : 0};
}

// Recipes list one member of every axis, then the next.
template <class Axis, class... Member>
std::vector<std::int64_t> list_axes(std::vector<std::int64_t> arguments, std::span<const Axis> axes,
                                    Member... members) {
  arguments.push_back(std::ssize(axes));
  const auto list = [&](auto member) {
    for (const Axis& axis : axes) {
      arguments.push_back(static_cast<std::int64_t>(std::invoke(member, axis)));
    }
  };
  (list(members), ...);
  return arguments;
}

}  // namespace

TypeRef make_subarray(std::span<const SubarrayAxis> axes, ArrayOrder order, const Datatype& old) {
  std::vector<Selection> dimensions;
  for (const SubarrayAxis& axis : axes) {
    check_array_size(dimensions.size(), axis.size);
    if (axis.start < 0 || axis.subsize < 0 || axis.start > axis.size - axis.subsize) {
      fail(Fault::invalid_argument, "dimension {} of size {} does not hold {} cells from {}",
           dimensions.size(), axis.size, axis.subsize, axis.start);
    }
    dimensions.push_back({axis.size, axis.start, axis.subsize});
  }
  return derive_array(
      Combiner::subarray,
      list_axes({}, axes, &SubarrayAxis::size, &SubarrayAxis::subsize, &SubarrayAxis::start),
      std::move(dimensions), order, old);
}

TypeRef make_darray(std::int64_t processes, std::int64_t rank, std::span<const DarrayAxis> axes,
                    ArrayOrder order, const Datatype& old) {
  if (processes < 1) fail(Fault::invalid_argument, "the grid has {} processes", processes);
  if (rank < 0 || rank >= processes) {
    fail(Fault::invalid_rank, "rank {} is not in a grid of {} processes", rank, processes);
  }
  std::vector<Selection> dimensions;
  std::int64_t inner = processes;  // in the dimensions still to come
  for (const DarrayAxis& axis : axes) {
    check_array_size(dimensions.size(), axis.size);
    const bool last = &axis == &axes.back();
    if (axis.processes < 1 || inner % axis.processes != 0 || (last && inner != axis.processes)) {
      fail(Fault::invalid_argument, "{} processes in dimension {} do not fit a grid of {}",
           axis.processes, dimensions.size(), processes);
    }
    inner /= axis.processes;
    dimensions.push_back(
        share_of(rank / inner % axis.processes, dealt_at_a_time(dimensions.size(), axis), axis));
  }
  const auto block_or_default = [](const DarrayAxis& axis) {
    return axis.block.value_or(kDefaultBlock);
  };
  return derive_array(
      Combiner::darray,
      list_axes({processes, rank}, axes, &DarrayAxis::size, &DarrayAxis::distribution,
                block_or_default, &DarrayAxis::processes),
      std::move(dimensions), order, old);
}

}  // namespace minimpi
