// The procedures of the foreign Fortran modules that C lacks. Each serves under many names, which
// api/generator/foreign_symbols.py lists.

#include "api/fortran/entry.hpp"

namespace minimpi::foreign {

// The operators == and /= on the handles of mpi_f08.
MINIMPI_FOREIGN int foreign_handles_equal(const int* a, const int* b) { return *a == *b ? 1 : 0; }
MINIMPI_FOREIGN int foreign_handles_differ(const int* a, const int* b) { return *a != *b ? 1 : 0; }

// MPI_Sizeof, which has a procedure for each type.
#define MINIMPI_SIZEOF(bytes)                                                               \
  MINIMPI_FOREIGN void foreign_sizeof_##bytes(void* /*variable*/, int* size, int* ierror) { \
    *size = bytes;                                                                          \
    fortran::set_error(ierror, MPI_SUCCESS);                                                \
  }
MINIMPI_SIZEOF(1)
MINIMPI_SIZEOF(2)
MINIMPI_SIZEOF(4)
MINIMPI_SIZEOF(8)
MINIMPI_SIZEOF(16)
MINIMPI_SIZEOF(32)

// The caller's compiler cannot see that this does nothing, so it keeps the buffer in memory.
MINIMPI_FOREIGN void foreign_f_sync_reg() {}

// MPI_Status_f2f08 and MPI_Status_f082f.
MINIMPI_FOREIGN void foreign_copy_fortran_status(const ForeignStatus* from, ForeignStatus* to,
                                                 int* ierror) {
  *to = *from;
  fortran::set_error(ierror, MPI_SUCCESS);
}

}  // namespace minimpi::foreign
