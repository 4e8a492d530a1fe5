#pragma once

#include <memory>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// Whether a launcher that speaks PMI has started this process: Slurm, MPICH's mpiexec and others.
// It passes a socket in PMI_FD, or an address to call in PMI_PORT.
bool started_through_pmi();

// Joins its job. Returns null if this process was started by the one that holds the rank.
std::unique_ptr<Bootstrap> join_pmi(const TimeLimit& limit);

}  // namespace minimpi
