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
[[gnu::cold]] int to_standard(Family family, int value);
[[gnu::cold]] int to_foreign(Family family, int value);

// The same for ranks, tags and success, inline. Each ABI's special ranks are three of -1 to -4.
struct SpecialRank {
  int standard;
  int foreign;
};
inline constexpr SpecialRank kSpecialRanks[] = {{MPI_ANY_SOURCE, value::of_MPI_ANY_SOURCE},
                                                {MPI_PROC_NULL, value::of_MPI_PROC_NULL},
                                                {MPI_ROOT, value::of_MPI_ROOT},
                                                {-2, for_this_abi(-4, -3)}};

inline int convert_rank(int rank, int SpecialRank::*from, int SpecialRank::*to) {
  if (rank < 0) [[unlikely]] {
    for (const SpecialRank& special : kSpecialRanks) {
      if (special.*from == rank) return special.*to;
    }
  }
  return rank;
}

inline int to_standard_rank(int rank) {
  return convert_rank(rank, &SpecialRank::foreign, &SpecialRank::standard);
}

inline int to_foreign_rank(int rank) {
  return convert_rank(rank, &SpecialRank::standard, &SpecialRank::foreign);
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
