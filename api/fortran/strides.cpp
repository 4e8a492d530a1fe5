#include "api/fortran/strides.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

namespace minimpi::fortran {

Strides::Strides(void* first, MPI_Aint size)
    : first_(static_cast<std::byte*>(first)), element_(size), run_(size), rank_(1) {
  dimensions_[0] = {1, size};
}

bool Strides::add(Dimension next) {
  // An assumed-size array is contiguous, and so is an empty one.
  if (next.count <= 0 || element_ == 0) {
    rank_ = 0;
    return false;
  }
  if (next.count == 1) return true;
  Dimension* last = rank_ > 0 ? &dimensions_[rank_ - 1] : nullptr;
  if (last == nullptr && next.stride == run_) {
    run_ *= next.count;
  } else if (last != nullptr && next.stride == last->count * last->stride) {
    last->count *= next.count;
  } else {
    dimensions_[rank_++] = next;
  }
  return true;
}

MPI_Aint Strides::size() const {
  MPI_Aint size = run_;
  for (int axis = 0; axis < rank_; ++axis) size *= dimensions_[axis].count;
  return size;
}

bool Strides::has_shape_of(const Strides& other) const {
  return run_ == other.run_ && rank_ == other.rank_ &&
         std::equal(dimensions_.begin(), dimensions_.begin() + rank_, other.dimensions_.begin());
}

// Calls visit(address, offset in the joined buffer, length). For the usual lengths that is a
// constant, so that a copy is one instruction.
template <class Visit>
void Strides::for_each_run(MPI_Aint size, Visit visit) const {
  const auto walk = [&](auto length) {
    const auto [count, stride] = dimensions_[0];
    for (MPI_Aint offset = 0, row = 0; offset < size; ++row) {
      std::byte* address = first_;
      for (MPI_Aint axis = 1, rest = row; axis < rank_; rest /= dimensions_[axis++].count) {
        address += rest % dimensions_[axis].count * dimensions_[axis].stride;
      }
      const MPI_Aint end = std::min(size, offset + count * length);
      for (MPI_Aint i = 0; offset < end; offset += length)
        visit(address + i++ * stride, offset, length);
    }
  };
  if (run_ == 4) return walk(std::integral_constant<MPI_Aint, 4>());
  if (run_ == 8) return walk(std::integral_constant<MPI_Aint, 8>());
  if (run_ == 16) return walk(std::integral_constant<MPI_Aint, 16>());
  walk(run_);
}

void Strides::gather(std::byte* joined, MPI_Aint size) const {
  for_each_run(size, [=](const std::byte* run, MPI_Aint offset, auto length) {
    std::memcpy(joined + offset, run, length);
  });
}

void Strides::scatter(const std::byte* joined, MPI_Aint size) const {
  for_each_run(size, [=](std::byte* run, MPI_Aint offset, auto length) {
    std::memcpy(run, joined + offset, length);
  });
}

void Strides::scatter_changes(const std::byte* joined, const std::byte* before,
                              MPI_Aint size) const {
  const auto update = [=](std::byte* address, MPI_Aint offset, auto length) {
    if (std::memcmp(joined + offset, before + offset, length) == 0) return;
    std::memcpy(address, joined + offset, length);
  };
  if (run_ == element_) return for_each_run(size, update);
  for_each_run(size, [&](std::byte* run, MPI_Aint offset, MPI_Aint length) {
    for (MPI_Aint at = 0; at < length; at += element_) update(run + at, offset + at, element_);
  });
}

// A count that ends inside the section is some whole planes, then some whole columns of the next
// plane, and so on down to single items. Each of those parts is one vector.
MPI_Datatype Strides::make_datatype(MPI_Count count, MPI_Datatype item, MPI_Aint extent) const {
  constexpr int kLevels = CFI_MAX_RANK + 1;
  struct Level {
    MPI_Datatype unit;  // one step along the dimension
    MPI_Count items;    // in a unit
    MPI_Aint stride;
  };
  std::array<Level, kLevels> levels;
  levels[0] = {item, 1, extent};
  int top = 0;
  for (MPI_Aint steps = run_ / extent; top < rank_ && levels[top].items * steps < count; ++top) {
    const Level& below = levels[top];
    Level& above = levels[top + 1] = {below.unit, below.items * steps, dimensions_[top].stride};
    if (steps > 1) PMPI_Type_create_hvector_c(steps, 1, below.stride, below.unit, &above.unit);
    steps = dimensions_[top].count;
  }

  std::array<MPI_Datatype, kLevels> parts{};
  std::array<MPI_Aint, kLevels> starts;
  std::array<int, kLevels> ones;
  int part_count = 0;
  MPI_Aint start = 0;
  for (int level = top; count > 0; count %= levels[level--].items) {
    const MPI_Count steps = count / levels[level].items;
    if (steps == 0) continue;
    PMPI_Type_create_hvector_c(steps, 1, levels[level].stride, levels[level].unit,
                               &parts[part_count]);
    starts[part_count] = start;
    ones[part_count++] = 1;
    start += steps * levels[level].stride;
  }

  MPI_Datatype whole = parts[0];
  if (part_count > 1) {
    PMPI_Type_create_struct(part_count, ones.data(), starts.data(), parts.data(), &whole);
    for (int part = 0; part < part_count; ++part) PMPI_Type_free(&parts[part]);
  }
  for (int level = top; level > 0; --level) {
    if (levels[level].unit != levels[level - 1].unit) PMPI_Type_free(&levels[level].unit);
  }
  PMPI_Type_commit(&whole);
  return whole;
}

}  // namespace minimpi::fortran
