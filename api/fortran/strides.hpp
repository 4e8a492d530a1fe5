#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>

#include "api/fortran/descriptors.hpp"

namespace minimpi::fortran {

// Where the elements of an array section lie: runs of adjacent bytes, repeated along dimensions.
// MPI treats the section as if its runs were joined, in Fortran's order. Sizes below count bytes
// from the start of that joined buffer.
class Strides {
 public:
  template <class Descriptor>
  explicit Strides(const Descriptor& section)
      : first_(static_cast<std::byte*>(section.base_addr)),
        element_(static_cast<MPI_Aint>(section.elem_len)),
        run_(element_) {
    if (has_undefined_strides(section)) return;
    for (int axis = 0; axis < section.rank && add(dimension_of(section, axis));) ++axis;
  }
  // A single run.
  Strides(void* first, MPI_Aint size);

  bool contiguous() const { return rank_ == 0; }
  MPI_Aint run() const { return run_; }
  MPI_Aint size() const;
  bool has_shape_of(const Strides& other) const;

  // These move the first `size` bytes, which must be whole runs.
  void gather(std::byte* joined, MPI_Aint size) const;
  void scatter(const std::byte* joined, MPI_Aint size) const;
  // Writes only the elements in which `joined` differs from `before`.
  void scatter_changes(const std::byte* joined, const std::byte* before, MPI_Aint size) const;

  // A committed datatype for the first `count` items of the section. A run must hold a whole
  // number of items, each `extent` bytes.
  MPI_Datatype make_datatype(MPI_Count count, MPI_Datatype item, MPI_Aint extent) const;

 private:
  // Returns false if that makes the array contiguous, whatever follows.
  bool add(Dimension next);

  template <class Visit>
  void for_each_run(MPI_Aint size, Visit visit) const;

  std::byte* first_;
  MPI_Aint element_;
  MPI_Aint run_;
  int rank_ = 0;
  std::array<Dimension, CFI_MAX_RANK> dimensions_;  // the fastest first
};

}  // namespace minimpi::fortran
