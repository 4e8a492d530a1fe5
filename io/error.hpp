#pragma once

#include <string>
#include <string_view>
#include <system_error>

#include "runtime/error.hpp"

namespace minimpi::io {

// A system call on a file failed, here or on another rank.
class FileError : public Error {
 public:
  // "cannot <action> <path>: <what the errno `cause` says>".
  FileError(int cause, std::string_view action, std::string_view path)
      : Error(Fault::system, fmt::format("cannot {} {}: {}", action, path,
                                         std::generic_category().message(cause))),
        cause_(cause) {}

  int cause() const { return cause_; }

 private:
  int cause_;
};

// The ranks of a collective call differ in an argument that they must share.
class ArgumentMismatch : public Error {
 public:
  explicit ArgumentMismatch(const std::string& message) : Error(Fault::invalid_argument, message) {}
};

}  // namespace minimpi::io
