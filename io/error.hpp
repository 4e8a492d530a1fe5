#pragma once

#include <string>
#include <string_view>
#include <system_error>

#include "runtime/error.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::io {

inline std::string cannot(std::string_view action, std::string_view path, std::string_view why) {
  return fmt::format("cannot {} {}: {}", action, printable(path), why);
}

// A call on a file failed, here or on another rank.
class FileError : public Error {
 public:
  // `cause` is an errno.
  FileError(int cause, const std::string& message) : Error(Fault::system, message), cause_(cause) {}
  FileError(int cause, std::string_view action, std::string_view path)
      : FileError(cause, cannot(action, path, std::generic_category().message(cause))) {}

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
