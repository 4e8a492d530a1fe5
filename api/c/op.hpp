#pragma once

#include "api/c/error.hpp"
#include "collectives/ops/op.hpp"

namespace minimpi::c {

// A user's function is told `type` whenever it is called. The result outlives MPI_Op_free.
Op to_op(MPI_Op handle, MPI_Datatype type);

}  // namespace minimpi::c
