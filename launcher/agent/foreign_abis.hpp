#pragma once

#include <optional>
#include <string>

#include "runtime/os/process.hpp"

// What a rank's environment needs in case its program was built for Open MPI or MPICH.
namespace minimpi::launcher {

// Has it load this host's minimpi in that library's place, as the setting abi.redirect says.
void redirect_foreign_libraries(os::Environment& environment);
bool is_redirection_off(const os::Environment& environment);
// How to do the same for a process that has lost its variables.
std::string advice_on_redirecting();

// The path of another MPI's library, if the process has loaded one.
std::optional<std::string> foreign_library_of(pid_t pid);

// Makes MPI_Init fail if it is Open MPI's after all, which would run each rank as a job of its own.
// PmiDecoy does the same for MPICH.
void forbid_open_mpi(os::Environment& environment);

}  // namespace minimpi::launcher
