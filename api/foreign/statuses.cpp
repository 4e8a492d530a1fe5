#include "api/foreign/statuses.hpp"

namespace minimpi::foreign {

namespace {

// Without its error code, which is rarely set, and slow to convert.
MPI_Status to_standard_status(const ForeignStatus& status) {
  std::uint64_t length = 0;
  std::memcpy(&length, status.length, sizeof length);
  MPI_Status standard{};
  c::set_status(&standard, to_standard_rank(status.source), convert_tag(status.tag), length / 2,
                length % 2 != 0);
  standard.MPI_ERROR = kUnwritten;
  return standard;
}

}  // namespace

NewStatuses::NewStatuses(ForeignStatus* variables, int count)
    : ArrayCopy(variables, count), variables_(variables) {
  for (std::size_t i = 0; i < size_; ++i) mark_unwritten(data_[i]);
}

NewStatuses::~NewStatuses() {
  for (std::size_t i = 0; i < size_; ++i) copy_written(data_[i], variables_[i]);
}

Status::Status(const ForeignStatus* variable) : is_given_(variable != nullptr) {
  if (is_given_) status_ = to_standard_status(*variable);
}

StatusWithError::StatusWithError(const ForeignStatus* variable) : Status(variable) {
  if (is_given_) status_.MPI_ERROR = to_standard(Family::error, variable->error);
}

UpdatedStatus::~UpdatedStatus() {
  if (is_given_) copy_written(status_, *variable_);
}

CallbackStatus::CallbackStatus(MPI_Status* status) : ForeignStatus{}, status_(status) {
  copy_written(*status, *this);
}

CallbackStatus::~CallbackStatus() { *status_ = *StatusWithError(this); }

// MPI_Status_c2f and all its like.
MINIMPI_FOREIGN int foreign_copy_status(const ForeignStatus* from, ForeignStatus* to) {
  if (unless_ignored(from) == nullptr || unless_ignored(to) == nullptr)
    return value::of_MPI_ERR_ARG;
  *to = *from;
  return MPI_SUCCESS;
}

}  // namespace minimpi::foreign
