#pragma once

#include <tuple>

#include "api/c/binding_support.hpp"
#include "api/foreign/constants.hpp"
#include "api/foreign/handles.hpp"
#include "api/fortran/callbacks.hpp"

// A program's callbacks expect the foreign ABI's arguments.
namespace minimpi::foreign {

// Reductions and error handlers have no extra state, so libmpi_abi is told to call them through
// these. Foreign is the type of a handle in the callback's language.
template <class Foreign>
void call_reduction(void (*function)(), void* in, void* inout, void* length, MPI_Datatype type) {
  auto told = from_handle<Foreign>(type);
  reinterpret_cast<void (*)(void*, void*, void*, Foreign*)>(function)(in, inout, length, &told);
}

// The owner may have been freed, if it is a request's.
template <class Foreign>
void call_errhandler(void (*function)(), void* owner, int* code) {
  auto told = from_known_handle<Foreign>(owner);
  int error = to_foreign_error(*code);
  // Open MPI's programs may read two more: the name of the call, and null.
  reinterpret_cast<void (*)(Foreign*, int*, ...)>(function)(&told, &error, "", nullptr);
  *code = to_standard(Family::error, error);
}

// For the others, libmpi_abi is given a function that converts, and a state that says what to call.
// Each adapt_c_callbacks() takes the program's C functions, declared with the standard's types only
// to choose the overload, and returns the same arguments for the call.

using fortran::ConversionFunction;
using fortran::CopyFunction;
using fortran::DeleteFunction;

template <class Handle>
std::tuple<CopyFunction<Handle>*, DeleteFunction<Handle>*, void*> adapt_c_callbacks(
    CopyFunction<Handle>* on_copy, DeleteFunction<Handle>* on_delete, void* state);

std::tuple<MPI_Grequest_query_function*, MPI_Grequest_free_function*, MPI_Grequest_cancel_function*,
           void*>
adapt_c_callbacks(MPI_Grequest_query_function* on_query, MPI_Grequest_free_function* on_free,
                  MPI_Grequest_cancel_function* on_cancel, void* state);

template <class Count>
std::tuple<ConversionFunction<Count>*, ConversionFunction<Count>*, MPI_Datarep_extent_function*,
           void*>
adapt_c_callbacks(ConversionFunction<Count>* on_read, ConversionFunction<Count>* on_write,
                  MPI_Datarep_extent_function* on_extent, void* state);

}  // namespace minimpi::foreign
