#pragma once

#include <mpi.h>

#include <array>

namespace minimpi::c {

// MPI's constants, in the order of ArrayOrder and of Distribution.
inline constexpr std::array kOrderCodes{MPI_ORDER_C, MPI_ORDER_FORTRAN};
inline constexpr std::array kDistributionCodes{MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK,
                                               MPI_DISTRIBUTE_CYCLIC};

}  // namespace minimpi::c
