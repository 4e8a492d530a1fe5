#pragma once

#include <mpi.h>

#include <cstdint>
#include <cstring>

// The private part of a status holds the message's length in bytes, then whether it was cancelled.
namespace minimpi::c {

inline std::int64_t status_bytes(const MPI_Status& status) {
  std::int64_t bytes = 0;
  std::memcpy(&bytes, status.MPI_internal, sizeof bytes);
  return bytes;
}

inline void set_status_bytes(MPI_Status& status, std::int64_t bytes) {
  std::memcpy(status.MPI_internal, &bytes, sizeof bytes);
}

inline bool status_cancelled(const MPI_Status& status) { return status.MPI_internal[2] != 0; }

inline void set_status_cancelled(MPI_Status& status, bool cancelled) {
  status.MPI_internal[2] = cancelled ? 1 : 0;
}

// `status` may be MPI_STATUS_IGNORE. MPI_ERROR is left alone, as the standard asks.
inline void set_status(MPI_Status* status, int source = MPI_ANY_SOURCE, int tag = MPI_ANY_TAG,
                       std::size_t bytes = 0, bool cancelled = false) {
  if (status == MPI_STATUS_IGNORE) return;
  status->MPI_SOURCE = source;
  status->MPI_TAG = tag;
  set_status_bytes(*status, static_cast<std::int64_t>(bytes));
  set_status_cancelled(*status, cancelled);
}

}  // namespace minimpi::c
