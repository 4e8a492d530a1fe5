#pragma once

#include "api/foreign/abi.hpp"

// Integer constants between the foreign ABI and the standard one.
namespace minimpi::foreign {

// The constants that one argument may hold. api/generator/notes.py says which argument has which.
enum class Family : std::uint8_t {
  rank,
  tag,
  comparison,
  split_type,
  topology,
  thread_level,
  keyval,
  order,
  distribution,
  block_size,
  type_class,
  combiner,
  file_mode,
  whence,
  displacement,
  assertion,
  lock_type,
  flavor,
  model,
  verbosity,
  binding,
  scope,
  variable_class,
  error,
  limit,  // never converted
};

// Each foreign value by name, such as value::of_MPI_ANY_TAG.
namespace value {
#define CONSTANT(family, name, mpich, open_mpi) \
  inline constexpr int of_##name = for_this_abi(mpich, open_mpi);
#include "api/foreign/constants.inc"
#undef CONSTANT
}  // namespace value

// A value that is no constant stays one that is none, so that the call refuses it if it must.
int to_standard(Family family, int value);
int to_foreign(Family family, int value);

// The same, with the usual values inline.
inline int to_standard_rank(int rank) {
  if (rank >= 0) [[likely]] {
    return rank;
  }
  if (rank == value::of_MPI_ANY_SOURCE) return MPI_ANY_SOURCE;
  return rank == value::of_MPI_PROC_NULL ? MPI_PROC_NULL : to_standard(Family::rank, rank);
}

inline int to_foreign_rank(int rank) {
  if (rank >= 0) [[likely]] {
    return rank;
  }
  if (rank == MPI_ANY_SOURCE) return value::of_MPI_ANY_SOURCE;
  return rank == MPI_PROC_NULL ? value::of_MPI_PROC_NULL : to_foreign(Family::rank, rank);
}

// Either way, since it swaps the two values of MPI_ANY_TAG.
inline int convert_tag(int tag) {
  if (tag >= 0) [[likely]] {
    return tag;
  }
  if (tag == MPI_ANY_TAG) return value::of_MPI_ANY_TAG;
  return tag == value::of_MPI_ANY_TAG ? MPI_ANY_TAG : tag;
}

inline int to_foreign_error(int code) {
  if (code == MPI_SUCCESS) [[likely]] {
    return code;
  }
  return to_foreign(Family::error, code);
}

inline MPI_Offset to_standard_displacement(MPI_Offset bytes) {
  const bool may_be_constant = bytes < 0 && bytes > INT32_MIN;
  return may_be_constant ? to_standard(Family::displacement, static_cast<int>(bytes)) : bytes;
}

// Converts what a call has returned, where it is.
void convert_results(Family family, int* values, MPI_Count count = 1);

// A converted copy of an array, meant as a temporary in the arguments of a call.
class Constants {
 public:
  Constants(Family family, const int* values, int count);
  Constants(const Constants&) = delete;
  Constants& operator=(const Constants&) = delete;
  ~Constants();
  operator const int*() const { return values_; }

 private:
  int* values_;
};

}  // namespace minimpi::foreign
