#pragma once

#include <mpi.h>

#include "runtime/error.hpp"

namespace minimpi::c {

// An error with its MPI code. An entry point turns every other exception into one.
class Rejection : public Error {
 public:
  Rejection(int code, const std::string& message, Fault fault = Fault::invalid_argument)
      : Error(fault, message), code_(code) {}
  explicit Rejection(const std::exception& error);

  int code() const { return code_; }
  const char* what() const noexcept override;

 private:
  int code_;
};

// Fails the MPI call in progress with this error code.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void reject(int code, fmt::format_string<Args...> format,
                                                   Args&&... args) {
  throw Rejection(code, fmt::format(format, std::forward<Args>(args)...));
}

// The highest error code in use, for MPI_LASTUSEDCODE.
const int& last_used_code();

// "MPI_ERR_RANK", or "error code 16390" for one that the program added.
std::string error_name(int code);

// Keeps what went wrong, so that MPI_Error_string can tell this thread more than the class.
void remember_error(const char* call, const Rejection& error);

}  // namespace minimpi::c
