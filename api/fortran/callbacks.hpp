#pragma once

#include <mpi.h>

#include <tuple>

// Attributes, and the callbacks that have an extra state. A Fortran callback takes everything by
// reference and returns its code in a last argument, so C is given a function that calls it, and
// a state that says which. Reductions and error handlers need none of this: see handles.hpp.
namespace minimpi::fortran {

// An attribute that Fortran sets is an integer, and C must get a pointer to it.
void* to_attribute(MPI_Aint value);
// The integer if Fortran set the attribute, and otherwise the address that C set.
MPI_Aint from_attribute(const void* value, int keyval);

// A temporary for the argument in which MPI_Comm_get_attr and its like return a value.
template <class Integer>
class AttributeResult {
 public:
  AttributeResult(Integer* variable, int keyval, int* flag)
      : variable_(variable), keyval_(keyval), flag_(flag) {
    *flag = 0;
  }
  ~AttributeResult() {
    if (*flag_ != 0) *variable_ = static_cast<Integer>(from_attribute(value_, keyval_));
  }
  operator void*() { return static_cast<void*>(&value_); }

 private:
  Integer* variable_;
  int keyval_;
  int* flag_;
  void* value_ = nullptr;
};

// Each adapt_callbacks() takes Fortran's procedures, declared with C's types only to choose the
// overload, and returns the same arguments for the C call.

template <class Handle>
using CopyFunction = int(Handle, int, void*, void*, void*, int*);
template <class Handle>
using DeleteFunction = int(Handle, int, void*, void*);

// Integer is int for MPI_Keyval_create, and otherwise MPI_Aint.
template <class Handle, class Integer>
std::tuple<CopyFunction<Handle>*, DeleteFunction<Handle>*, void*> adapt_callbacks(
    CopyFunction<Handle>* on_copy, DeleteFunction<Handle>* on_delete, Integer* state);

std::tuple<MPI_Grequest_query_function*, MPI_Grequest_free_function*, MPI_Grequest_cancel_function*,
           void*>
adapt_callbacks(MPI_Grequest_query_function* on_query, MPI_Grequest_free_function* on_free,
                MPI_Grequest_cancel_function* on_cancel, MPI_Aint* state);

template <class Count>
using ConversionFunction = int(void*, MPI_Datatype, Count, void*, MPI_Offset, void*);

template <class Count>
std::tuple<ConversionFunction<Count>*, ConversionFunction<Count>*, MPI_Datarep_extent_function*,
           void*>
adapt_callbacks(ConversionFunction<Count>* on_read, ConversionFunction<Count>* on_write,
                MPI_Datarep_extent_function* on_extent, MPI_Aint* state);

}  // namespace minimpi::fortran
