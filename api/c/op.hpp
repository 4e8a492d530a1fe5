#pragma once

#include <optional>

#include "api/c/error.hpp"
#include "collectives/ops/op.hpp"

namespace minimpi::c {

// Nothing for MPI_REPLACE, MPI_NO_OP and a user's operation.
inline std::optional<Builtin> find_builtin(MPI_Op handle) {
  if (handle == MPI_SUM) return Builtin::sum;
  if (handle == MPI_MAX) return Builtin::max;
  if (handle == MPI_MIN) return Builtin::min;
  if (handle == MPI_PROD) return Builtin::product;
  if (handle == MPI_BAND) return Builtin::bit_and;
  if (handle == MPI_BOR) return Builtin::bit_or;
  if (handle == MPI_BXOR) return Builtin::bit_xor;
  if (handle == MPI_LAND) return Builtin::logical_and;
  if (handle == MPI_LOR) return Builtin::logical_or;
  if (handle == MPI_LXOR) return Builtin::logical_xor;
  if (handle == MPI_MINLOC) return Builtin::min_location;
  if (handle == MPI_MAXLOC) return Builtin::max_location;
  return std::nullopt;
}

// A user's function is told `type` whenever it is called. The result outlives MPI_Op_free.
Op to_op(MPI_Op handle, MPI_Datatype type);

}  // namespace minimpi::c
