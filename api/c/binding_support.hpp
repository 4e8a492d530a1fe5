#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <memory>

// What the libraries for Fortran and for foreign ABIs need of this one, beyond the standard's
// calls.
namespace minimpi::c {

// Told of a request's progress, in whichever language the program starts and completes it.
class [[gnu::visibility("default")]] RequestObserver {
 public:
  virtual ~RequestObserver() = default;
  // Before each start of a persistent request.
  virtual void starting() = 0;
  // Each time that its work has ended, before the program learns so.
  virtual void completed() = 0;
};

// Addresses that stand for a buffer which a binding could not convert. The call refuses them like
// any bad argument, so the error has the right name and goes to the right handler.
enum class BadBuffer : std::uint8_t { section_too_small = 16, section_splits_items };

inline void* to_pointer(BadBuffer reason) {
  return reinterpret_cast<void*>(static_cast<std::uintptr_t>(reason));
}

// These call a program's function that expects another ABI's arguments. They get it as `function`,
// with what it would have been told.
using OpCaller = void(void (*function)(), void* in, void* inout, void* length, MPI_Datatype type);
using ErrhandlerCaller = void(void (*function)(), void* owner, int* code);

// Shares the ownership of a cell. Null for any other address.
std::shared_ptr<void> hold_cell(const void* address);

}  // namespace minimpi::c

#pragma GCC visibility push(default)
extern "C" {

// A cell is memory that lives while an attribute has it as its value, or a key as its state. This
// thread must hand it to one of them before it makes another.
void* minimpi_new_cell(std::size_t size);
bool minimpi_is_cell(const void* address);

// The request takes over the observer, and deletes it when it is freed itself.
void minimpi_observe_request(MPI_Request handle, minimpi::c::RequestObserver* observer);

// For an operation or an error handler that has just been made.
void minimpi_set_op_caller(MPI_Op op, minimpi::c::OpCaller* caller);
void minimpi_set_errhandler_caller(MPI_Errhandler handler, minimpi::c::ErrhandlerCaller* caller);

// What each buffered message takes of the attached buffer, beyond its data.
void minimpi_set_bsend_overhead(std::size_t bytes);
}
#pragma GCC visibility pop
