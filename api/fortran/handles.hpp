#pragma once

#include <mpi.h>

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "api/fortran/look_up.hpp"

// Handles between Fortran's integers and C's types. The classes are meant as temporaries in the
// arguments of a C call: each gives C a place to write, and its destructor passes that on.
namespace minimpi::fortran {

// The low half of a C handle is its integer (see api/c/handles.hpp). So a pointer to a C handle
// also points to Fortran's, and C can call Fortran's reductions and error handlers directly.
static_assert(std::endian::native == std::endian::little);

inline int to_integer(const void* handle) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(handle));
}

template <class Handle>
Handle widen(int integer) {
  return reinterpret_cast<Handle>(std::uintptr_t{static_cast<unsigned>(integer)});
}

// Predefined handles have the same value in both languages.
inline bool is_predefined(int integer) { return integer < 4096; }
inline bool is_predefined(const void* handle) { return is_predefined(to_integer(handle)); }

template <class Handle>
Handle to_handle(int integer) {
  return is_predefined(integer) ? widen<Handle>(integer) : look_up(Handle{}, integer);
}

// A handle that the call returns. If it fails, the variable keeps its value.
template <class Handle>
class NewHandle {
 public:
  explicit NewHandle(int* variable) : variable_(variable) {}
  ~NewHandle() {
    if (handle_ != nullptr) *variable_ = to_integer(handle_);
  }
  operator Handle*() { return &handle_; }

 private:
  int* variable_;
  Handle handle_ = nullptr;
};

// A handle that the call reads, and may change.
template <class Handle>
class UpdatedHandle {
 public:
  explicit UpdatedHandle(int* variable)
      : variable_(variable), handle_(to_handle<Handle>(*variable)) {}
  ~UpdatedHandle() {
    if (to_integer(handle_) != *variable_) *variable_ = to_integer(handle_);
  }
  operator Handle*() { return &handle_; }

 private:
  int* variable_;
  Handle handle_;
};

// An array of handles. Only those that the call changes are written, since it may be a constant.
template <class Handle>
class Handles {
 public:
  Handles(int* variables, MPI_Count count);
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles();
  operator Handle*() { return handles_; }

 private:
  int* variables_;
  std::size_t count_;
  Handle* handles_;
  std::vector<Handle> many_;
  std::array<Handle, 128> few_;
};

}  // namespace minimpi::fortran
