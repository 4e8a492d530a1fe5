// The calls that MPI 3.0 removed, which old programs still make. Their addresses and displacements
// are default integers, so only the difference of two addresses is of any use. Those that
// were only renamed are aliases, which the generator makes.

#include <algorithm>
#include <vector>

#include "api/fortran/arguments.hpp"

namespace minimpi::fortran {
namespace {

std::vector<MPI_Aint> widen_all(const int* displacements, int count) {
  return {displacements, displacements + std::max(count, 0)};
}

int low_half(void* address) { return static_cast<int>(reinterpret_cast<std::uintptr_t>(address)); }

int ask_type(int (*question)(MPI_Datatype, MPI_Aint*), int type, int* answer) {
  MPI_Aint wide = 0;
  const int error = question(to_handle<MPI_Datatype>(type), &wide);
  *answer = static_cast<int>(wide);
  return error;
}

}  // namespace

// Defines a call and its twin. `...` is an expression that gives the error code.
#define MINIMPI_REMOVED(name, parameters, ...)                             \
  MINIMPI_FORTRAN void name parameters { set_error(ierror, __VA_ARGS__); } \
  MINIMPI_FORTRAN_ALIAS(p##name, name)

MINIMPI_REMOVED(mpi_address_, (void* location, int* address, int* ierror),
                (*address = low_half(to_address(location)), MPI_SUCCESS))

MINIMPI_REMOVED(mpi_type_extent_, (const int* type, int* extent, int* ierror),
                ask_type(MPI_Type_extent, *type, extent))
MINIMPI_REMOVED(mpi_type_lb_, (const int* type, int* lower, int* ierror),
                ask_type(MPI_Type_lb, *type, lower))
MINIMPI_REMOVED(mpi_type_ub_, (const int* type, int* upper, int* ierror),
                ask_type(MPI_Type_ub, *type, upper))

MINIMPI_REMOVED(mpi_type_hvector_,
                (const int* count, const int* length, const int* stride, const int* old, int* type,
                 int* ierror),
                MPI_Type_hvector(*count, *length, *stride, to_handle<MPI_Datatype>(*old),
                                 NewHandle<MPI_Datatype>(type)))
MINIMPI_REMOVED(mpi_type_hindexed_,
                (const int* count, const int* lengths, const int* displacements, const int* old,
                 int* type, int* ierror),
                MPI_Type_hindexed(*count, lengths, widen_all(displacements, *count).data(),
                                  to_handle<MPI_Datatype>(*old), NewHandle<MPI_Datatype>(type)))
MINIMPI_REMOVED(mpi_type_struct_,
                (const int* count, const int* lengths, const int* displacements, int* types,
                 int* type, int* ierror),
                MPI_Type_struct(*count, lengths, widen_all(displacements, *count).data(),
                                Handles<MPI_Datatype>(types, *count),
                                NewHandle<MPI_Datatype>(type)))

}  // namespace minimpi::fortran
