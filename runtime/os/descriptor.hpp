#pragma once

#include <string_view>
#include <utility>

namespace minimpi::os {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    if (this != &other) reset(other.release());
    return *this;
  }
  ~Descriptor() { reset(); }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  void reset(int number = -1);

 private:
  int number_ = -1;
};

// Throws Fault::system: "cannot <action>: <what errno says>".
[[noreturn]] void fail_errno(std::string_view action);

// Passes on a system call's result, unless it is negative.
template <class Result>
Result checked(Result result, std::string_view action) {
  if (result < 0) fail_errno(action);
  return result;
}

}  // namespace minimpi::os
