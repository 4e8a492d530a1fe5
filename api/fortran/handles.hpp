#pragma once

#include <mpi.h>

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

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

inline MPI_Comm look_up(MPI_Comm, int integer) { return PMPI_Comm_fromint(integer); }
inline MPI_Datatype look_up(MPI_Datatype, int integer) { return PMPI_Type_fromint(integer); }
inline MPI_Errhandler look_up(MPI_Errhandler, int integer) {
  return PMPI_Errhandler_fromint(integer);
}
inline MPI_File look_up(MPI_File, int integer) { return PMPI_File_fromint(integer); }
inline MPI_Group look_up(MPI_Group, int integer) { return PMPI_Group_fromint(integer); }
inline MPI_Info look_up(MPI_Info, int integer) { return PMPI_Info_fromint(integer); }
inline MPI_Message look_up(MPI_Message, int integer) { return PMPI_Message_fromint(integer); }
inline MPI_Op look_up(MPI_Op, int integer) { return PMPI_Op_fromint(integer); }
inline MPI_Request look_up(MPI_Request, int integer) { return PMPI_Request_fromint(integer); }
inline MPI_Session look_up(MPI_Session, int integer) { return PMPI_Session_fromint(integer); }
inline MPI_Win look_up(MPI_Win, int integer) { return PMPI_Win_fromint(integer); }

// Predefined handles have the same value in both languages.
inline bool is_predefined(int integer) { return integer < 4096; }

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
