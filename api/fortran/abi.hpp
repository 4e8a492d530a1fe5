#pragma once

// What depends on the ABI: handles, sentinels, error codes and statuses. The other conversions of
// this folder are also compiled into the libraries with MPICH's and Open MPI's ABIs.
#ifdef MINIMPI_IS_MPICH

#include "api/foreign/fortran_abi.hpp"

#else

#include "api/fortran/handles.hpp"
#include "api/fortran/sentinels.hpp"

namespace minimpi::fortran {

inline int to_error_code(int ierror) { return ierror; }
inline int from_error_code(int code) { return code; }

// What a callback gets for a status that it is to fill.
inline MPI_Status& from_status(MPI_Status* status) { return *status; }

}  // namespace minimpi::fortran

#endif
