#include "api/c/entry.hpp"

// Defines every call that mpi/unsupported.h declares, by reading that list a second time.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wshadow"

namespace minimpi::c::unsupported {

// A call that has a parameter of this name raises its error on that communicator instead.
constexpr MPI_Comm comm = kNoComm;

[[gnu::cold, gnu::noinline]] static int refuse(const char* name, MPI_Comm owner) {
  return ApiCall(name).fail(
      Rejection(MPI_ERR_UNSUPPORTED_OPERATION, "minimpi does not provide this call"), owner);
}

#define MINIMPI_API(result, name, parameters)                              \
  MINIMPI_EXPORT(result, name, parameters) { return refuse(#name, comm); } \
  static_assert(true)
#include "mpi/unsupported.h"
#undef MINIMPI_API

}  // namespace minimpi::c::unsupported

#pragma GCC diagnostic pop
