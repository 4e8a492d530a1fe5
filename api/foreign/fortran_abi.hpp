#pragma once

#include "api/foreign/statuses.hpp"

// What api/fortran/abi.hpp asks of an ABI. Where C has a special address such as MPI_IN_PLACE,
// Fortran has a variable. The dynamic linker merges the program's with these, so their addresses
// identify them.
#pragma GCC visibility push(default)
extern "C" {
#if MINIMPI_IS_MPICH

// The common blocks of mpif.h and `use mpi`.
extern struct MpichBlock1 {
  int bottom, in_place;
  minimpi::foreign::ForeignStatus status_ignore;
} mpipriv1_;
extern struct MpichBlock2 {
  minimpi::foreign::ForeignStatus statuses_ignore;
  int errcodes_ignore;
} mpipriv2_;
extern char mpiprivc_[2];  // MPI_ARGVS_NULL and MPI_ARGV_NULL
extern int mpifcmb5_;      // MPI_UNWEIGHTED
extern int mpifcmb9_;      // MPI_WEIGHTS_EMPTY
extern int mpifcmba_;      // MPI_BUFFER_AUTOMATIC

// The variables of mpi_f08.
#define MINIMPI_F08_VARIABLE(type, name) \
  extern type f08_##name asm("__mpi_f08_link_constants_MOD_mpi_" #name)
extern int MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
extern minimpi::foreign::ForeignStatus MPIR_F08_MPI_STATUS_IGNORE_OBJ,
    MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
MINIMPI_F08_VARIABLE(char, argv_null);
MINIMPI_F08_VARIABLE(char, argvs_null);
MINIMPI_F08_VARIABLE(int, buffer_automatic);
MINIMPI_F08_VARIABLE(int, errcodes_ignore);
MINIMPI_F08_VARIABLE(int, unweighted);
MINIMPI_F08_VARIABLE(int, weights_empty);

// Whether an address is a sentinel, given MPICH's two variables and Open MPI's one.
#define MINIMPI_IS(address, block, f08, open_mpi) ((address) == &(block) || (address) == &(f08))

#else

extern int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_errcodes_ignore_;
extern int mpi_fortran_unweighted_, mpi_fortran_weights_empty_, mpi_fortran_buffer_automatic_;
extern char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;
extern minimpi::foreign::ForeignStatus mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;

#define MINIMPI_IS(address, block, f08, open_mpi) ((address) == &(open_mpi))

#endif
}
#pragma GCC visibility pop

namespace minimpi::fortran {

using foreign::Handles;
using foreign::NewHandle;
using foreign::to_handle;
using foreign::to_integer;

inline bool is_predefined(const void* handle) {
  return foreign::number_of(handle) < foreign::kFirstMade;
}

inline int to_error_code(int ierror) { return to_standard(foreign::Family::error, ierror); }
inline int from_error_code(int code) { return foreign::to_foreign_error(code); }

inline foreign::CallbackStatus from_status(MPI_Status* status) {
  return foreign::CallbackStatus(status);
}

inline void* to_address(void* buffer) {
  if (MINIMPI_IS(buffer, mpipriv1_.in_place, MPIR_F08_MPI_IN_PLACE, mpi_fortran_in_place_)) {
    return MPI_IN_PLACE;
  }
  if (MINIMPI_IS(buffer, mpipriv1_.bottom, MPIR_F08_MPI_BOTTOM, mpi_fortran_bottom_)) {
    return MPI_BOTTOM;
  }
  return MINIMPI_IS(buffer, mpifcmba_, f08_buffer_automatic, mpi_fortran_buffer_automatic_)
             ? MPI_BUFFER_AUTOMATIC
             : buffer;
}

// Only mpi_f08 asks for it.
inline void* automatic_buffer() {
#if MINIMPI_IS_MPICH
  return &f08_buffer_automatic;
#else
  return &mpi_fortran_buffer_automatic_;
#endif
}

inline bool is_null_argv(const char* argv) {
  return MINIMPI_IS(argv, mpiprivc_[0], f08_argvs_null, mpi_fortran_argvs_null_) ||
         MINIMPI_IS(argv, mpiprivc_[1], f08_argv_null, mpi_fortran_argv_null_);
}

// One status or an array. Null if it is ignored.
inline foreign::ForeignStatus* to_status(foreign::ForeignStatus* status) {
  const bool ignored = MINIMPI_IS(status, mpipriv1_.status_ignore, MPIR_F08_MPI_STATUS_IGNORE_OBJ,
                                  mpi_fortran_status_ignore_) ||
                       MINIMPI_IS(status, mpipriv2_.statuses_ignore,
                                  MPIR_F08_MPI_STATUSES_IGNORE_OBJ, mpi_fortran_statuses_ignore_);
  return ignored ? nullptr : status;
}

inline int* to_weights(int* weights) {
  if (MINIMPI_IS(weights, mpifcmb5_, f08_unweighted, mpi_fortran_unweighted_))
    return MPI_UNWEIGHTED;
  return MINIMPI_IS(weights, mpifcmb9_, f08_weights_empty, mpi_fortran_weights_empty_)
             ? MPI_WEIGHTS_EMPTY
             : weights;
}

inline int* to_error_codes(int* codes) {
  return MINIMPI_IS(codes, mpipriv2_.errcodes_ignore, f08_errcodes_ignore,
                    mpi_fortran_errcodes_ignore_)
             ? MPI_ERRCODES_IGNORE
             : codes;
}

}  // namespace minimpi::fortran
