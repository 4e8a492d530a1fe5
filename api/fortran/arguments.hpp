#pragma once

#include "api/fortran/entry.hpp"

// The remaining small differences between Fortran's arguments and C's. Integers need no conversion,
// and nor does a LOGICAL: C takes any nonzero value as true, and every compiler takes 1.
namespace minimpi::fortran {

// The lengths of the arrays of datatypes in MPI_Alltoallw and MPI_Neighbor_alltoallw.
int count_peers(MPI_Comm comm);
int count_sources(MPI_Comm comm);
int count_destinations(MPI_Comm comm);

bool is_root(int root, MPI_Comm comm);

// The index that MPI_Waitany returns. Fortran counts from 1.
class Index {
 public:
  explicit Index(int* index) : index_(index) { *index = MPI_UNDEFINED; }
  ~Index() {
    if (*index_ != MPI_UNDEFINED) ++*index_;
  }
  operator int*() const { return index_; }

 private:
  int* index_;
};

// The same for MPI_Waitsome, which also returns their number.
class Indices {
 public:
  Indices(int* indices, int* count) : indices_(indices), count_(count) { *count = 0; }
  ~Indices() {
    for (int i = 0; i < *count_; ++i) ++indices_[i];
  }
  operator int*() const { return indices_; }

 private:
  int* indices_;
  int* count_;
};

// The address that MPI_Buffer_detach returns. Only mpi_f08 has a `variable` that can hold it.
class DetachedBuffer {
 public:
  explicit DetachedBuffer(void* variable) : variable_(static_cast<void**>(variable)) {}
  ~DetachedBuffer() {
    if (variable_ == nullptr) return;
    *variable_ = address_ == MPI_BUFFER_AUTOMATIC ? automatic_buffer() : address_;
  }
  operator void*() { return static_cast<void*>(&address_); }

 private:
  void** variable_;
  void* address_ = nullptr;
};

}  // namespace minimpi::fortran
