#pragma once

#include <memory>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// Whether a PMIx server has started this process: `srun --mpi=pmix`, Open MPI's mpirun or prterun.
bool started_through_pmix();

// Joins its job. Returns null if this process was started by the one that holds the rank.
std::unique_ptr<Bootstrap> join_pmix(const TimeLimit& limit);

}  // namespace minimpi
