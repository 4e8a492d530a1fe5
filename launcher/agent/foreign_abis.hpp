#pragma once

#include "runtime/os/process.hpp"

// What a rank's environment needs in case its program was built for Open MPI or MPICH.
namespace minimpi::launcher {

// Has it load this host's minimpi in that library's place, as the setting abi.redirect says.
void redirect_foreign_libraries(os::Environment& environment);

// Makes MPI_Init fail if it is Open MPI's after all, which would run each rank as a job of its own.
// PmiDecoy does the same for MPICH.
void forbid_open_mpi(os::Environment& environment);

}  // namespace minimpi::launcher
