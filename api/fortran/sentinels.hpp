#pragma once

#include <mpi.h>

// Where C has a special address such as MPI_IN_PLACE, Fortran has a variable in a common block.
// The dynamic linker merges the program's blocks with these, so their addresses identify them.
#pragma GCC visibility push(default)
extern "C" {
extern int minimpi_bottom_;
extern int minimpi_in_place_;
extern int minimpi_buffer_automatic_;
extern int minimpi_errcodes_ignore_;
extern int minimpi_unweighted_;
extern int minimpi_weights_empty_;
extern char minimpi_argv_null_;
extern char minimpi_argvs_null_;
// mpi.h declares the two statuses.
}
#pragma GCC visibility pop

namespace minimpi::fortran {

inline void* to_address(void* buffer) {
  if (buffer == &minimpi_in_place_) return MPI_IN_PLACE;
  if (buffer == &minimpi_bottom_) return MPI_BOTTOM;
  return buffer == &minimpi_buffer_automatic_ ? MPI_BUFFER_AUTOMATIC : buffer;
}

inline void* automatic_buffer() { return &minimpi_buffer_automatic_; }

inline bool is_null_argv(const char* argv) {
  return argv == &minimpi_argv_null_ || argv == &minimpi_argvs_null_;
}

// One status or an array. Both languages lay them out alike.
inline MPI_Status* to_status(MPI_Status* status) {
  const bool ignored = status == &minimpi_status_ignore_ || status == &minimpi_statuses_ignore_;
  return ignored ? MPI_STATUS_IGNORE : status;
}

inline int* to_weights(int* weights) {
  if (weights == &minimpi_unweighted_) return MPI_UNWEIGHTED;
  return weights == &minimpi_weights_empty_ ? MPI_WEIGHTS_EMPTY : weights;
}

inline int* to_error_codes(int* codes) {
  return codes == &minimpi_errcodes_ignore_ ? MPI_ERRCODES_IGNORE : codes;
}

}  // namespace minimpi::fortran
