#pragma once

#include "api/fortran/abi.hpp"

// Begins the definition of a procedure that Fortran calls. Its symbol is its name in lower case
// and an underscore. All arguments come by reference, and the lengths of strings follow them.
#define MINIMPI_FORTRAN extern "C" [[gnu::visibility("default")]]

// A second name for such a procedure.
#define MINIMPI_FORTRAN_ALIAS(name, target) \
  extern "C" [[gnu::visibility("default"), gnu::alias(#target)]] decltype(target) name;

namespace minimpi::fortran {

// In mpi_f08 the argument is optional, and null when it is absent.
inline void set_error(int* ierror, int error) {
  if (ierror != nullptr) *ierror = from_error_code(error);
}

}  // namespace minimpi::fortran
