#include "api/c/status.hpp"

#include "api/c/entry.hpp"

namespace minimpi::c {

#define MINIMPI_STATUS_FIELD(getter, setter, field)                      \
  MINIMPI_ENTRY(getter, (const MPI_Status* status, int* value), kNoComm, \
                out(value) = out(status, "the status").field)            \
  MINIMPI_ENTRY(setter, (MPI_Status * status, int value), kNoComm,       \
                out(status, "the status").field = value)

MINIMPI_STATUS_FIELD(MPI_Status_get_source, MPI_Status_set_source, MPI_SOURCE)
MINIMPI_STATUS_FIELD(MPI_Status_get_tag, MPI_Status_set_tag, MPI_TAG)
MINIMPI_STATUS_FIELD(MPI_Status_get_error, MPI_Status_set_error, MPI_ERROR)

MINIMPI_ENTRY(MPI_Test_cancelled, (const MPI_Status* status, int* flag), kNoComm,
              out(flag) = status_cancelled(out(status, "the status")))
MINIMPI_ENTRY(MPI_Status_set_cancelled, (MPI_Status * status, int flag), kNoComm,
              set_status_cancelled(out(status, "the status"), flag != 0))

}  // namespace minimpi::c
