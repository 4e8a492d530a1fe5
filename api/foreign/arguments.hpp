#pragma once

#include <array>

#include "api/foreign/constants.hpp"
#include "api/foreign/handles.hpp"

// The remaining small differences between the foreign ABI's arguments and the standard one's. The
// classes are meant as temporaries in the arguments of a call.
namespace minimpi::foreign {

// MPICH's MPI_IN_PLACE is -1 and its MPI_BUFFER_AUTOMATIC is -2, where the standard has 1 and 2.
inline void* to_buffer(const void* address) {
  const auto number = reinterpret_cast<std::intptr_t>(address);
  return reinterpret_cast<void*>(kIsMpich && number < 0 && number >= -2 ? -number : number);
}

// Converts the address that MPI_Buffer_detach has returned.
inline void convert_detached(void* variable) {
  void*& address = *static_cast<void**>(variable);
  if (kIsMpich && address == MPI_BUFFER_AUTOMATIC) address = reinterpret_cast<void*>(-2);
}

// MPICH's programs read their two special addresses from variables, which hold the standard's.
inline int* to_c_weights(const int* weights) {
  if (!kIsMpich && number_of(weights) == 2) return MPI_UNWEIGHTED;
  return !kIsMpich && number_of(weights) == 3 ? MPI_WEIGHTS_EMPTY : const_cast<int*>(weights);
}

// Open MPI's MPI_T_PVAR_ALL_HANDLES is -1. MPICH's is such a variable.
inline MPI_T_pvar_handle to_pvar_handle(MPI_T_pvar_handle handle) {
  return number_of(handle) == UINTPTR_MAX ? MPI_T_PVAR_ALL_HANDLES : handle;
}

// A string that the call returns, cut to the foreign ABI's `limit`, which counts the final NUL.
class TextResult {
 public:
  TextResult(char* variable, int limit, int* length = nullptr);
  ~TextResult();
  operator char*() { return variable_ != nullptr ? text_.data() : nullptr; }

 private:
  char* variable_;
  int limit_;
  int* length_;
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text_;  // no limit is higher
};

// The value that MPI_Comm_get_attr and its like return. Some predefined ones point to constants.
class AttributeValue {
 public:
  AttributeValue(void* variable, int standard_keyval)
      : variable_(static_cast<void**>(variable)), keyval_(standard_keyval) {}
  ~AttributeValue();
  operator void*() { return variable_ != nullptr ? &value_ : nullptr; }

 private:
  void** variable_;
  int keyval_;
  void* value_ = this;  // until the call writes it
};

// Converts the constants among the integers that MPI_Type_get_contents has returned.
void convert_contents(MPI_Datatype type, int* integers);

// MPI_Comm_split_type, for a type of the foreign ABI.
int split_by_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* result);

// How many processes MPI_Comm_spawn_multiple is asked for.
int sum_of(const int* counts, int length);

}  // namespace minimpi::foreign
