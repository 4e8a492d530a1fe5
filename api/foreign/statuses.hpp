#pragma once

#include "api/c/status.hpp"
#include "api/foreign/constants.hpp"
#include "api/foreign/handles.hpp"

// Statuses between the foreign ABI and the standard one. The classes are meant as temporaries in
// the arguments of a call.
namespace minimpi::foreign {

// In C and in Fortran alike. Programs never read `length`: it is twice the bytes of the message,
// plus one if it was cancelled. It is in two halves, since Fortran aligns a status as an integer.
struct ForeignStatus {
#if MINIMPI_IS_MPICH
  std::uint32_t length[2];
  int source, tag, error;
#else
  int source, tag, error, unused;
  std::uint32_t length[2];
#endif
};

// Null for MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE.
inline ForeignStatus* unless_ignored(const ForeignStatus* status) {
  return kIsMpich && number_of(status) == 1 ? nullptr : const_cast<ForeignStatus*>(status);
}

// A call may leave a status alone, or only its MPI_ERROR, and the program's must then stay too.
inline constexpr int kUnwritten = INT32_MIN;

inline void mark_unwritten(MPI_Status& status) {
  status.MPI_SOURCE = status.MPI_ERROR = kUnwritten;
}

inline void copy_written(const MPI_Status& from, ForeignStatus& to) {
  if (from.MPI_ERROR != kUnwritten) to.error = to_foreign_error(from.MPI_ERROR);
  if (from.MPI_SOURCE == kUnwritten) return;
  to.source = to_foreign_rank(from.MPI_SOURCE);
  to.tag = convert_tag(from.MPI_TAG);
  const std::uint64_t length =
      static_cast<std::uint64_t>(c::status_bytes(from)) * 2 + (c::status_cancelled(from) ? 1 : 0);
  std::memcpy(to.length, &length, sizeof length);
}

// A status that the call returns.
class NewStatus {
 public:
  explicit NewStatus(ForeignStatus* variable) : variable_(variable) { mark_unwritten(status_); }
  ~NewStatus() {
    if (variable_ != nullptr) copy_written(status_, *variable_);
  }
  operator MPI_Status*() { return variable_ != nullptr ? &status_ : MPI_STATUS_IGNORE; }

 private:
  ForeignStatus* variable_;
  MPI_Status status_;
};

class NewStatuses : public ArrayCopy<MPI_Status, 128> {
 public:
  NewStatuses(ForeignStatus* variables, int count);
  ~NewStatuses();

 private:
  ForeignStatus* variables_;
};

// A status that the call only reads.
class Status {
 public:
  explicit Status(const ForeignStatus* variable);
  operator MPI_Status*() { return is_given_ ? &status_ : MPI_STATUS_IGNORE; }

 protected:
  bool is_given_;
  MPI_Status status_{};
};

// The same for the one call that reads its error code.
class StatusWithError : public Status {
 public:
  explicit StatusWithError(const ForeignStatus* variable);
};

// A status of which the call changes one part.
class UpdatedStatus : public Status {
 public:
  explicit UpdatedStatus(ForeignStatus* variable) : Status(variable), variable_(variable) {}
  ~UpdatedStatus();

 private:
  ForeignStatus* variable_;
};

// The other way: what a callback gets for a status that it is to fill.
class CallbackStatus : public ForeignStatus {
 public:
  explicit CallbackStatus(MPI_Status* status);
  ~CallbackStatus();

 private:
  MPI_Status* status_;
};

}  // namespace minimpi::foreign
