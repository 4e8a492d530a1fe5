#pragma once

// The files of this folder make a library with a foreign ABI: MPICH's, or Open MPI's. They are
// compiled once for each. An entry converts its arguments, and calls libmpi_abi.
//
// Both libraries export PMPI_Send, so the linker cannot be asked for libmpi_abi's. Here mpi.h
// therefore declares each call as a pointer, which link_calls() sets when the library is loaded.
// The build puts this file before every source.
#define MINIMPI_API(result, name, parameters)                                             \
  extern __attribute__((visibility("hidden"))) result(*name) parameters asm("to_" #name); \
  extern __attribute__((visibility("hidden"))) result(*P##name) parameters asm("to_" #name)

#include <mpi.h>

#include <cstddef>
#include <cstdint>

// Begins a definition that programs use. Functions get the ABI's names from a linker script, which
// api/generator/foreign_symbols.py writes.
#define MINIMPI_FOREIGN extern "C" [[gnu::visibility("default")]]

namespace minimpi::foreign {

inline constexpr bool kIsMpich = MINIMPI_IS_MPICH;

// In a table, where an ABI lacks the constant.
inline constexpr int kAbsent = INT32_MIN;

// The column of a table that holds this library's values.
constexpr int for_this_abi(std::int64_t mpich, std::int64_t open_mpi) {
  return static_cast<int>(kIsMpich ? mpich : open_mpi);
}

struct LinkedCall {
  const char* name;
  void* pointer;  // the address of mpi.h's
};
void link_calls(const LinkedCall* calls, std::size_t count);

// The body of a call that minimpi lacks, and that is exported so that programs which name it load.
int refuse_call(const char* name);

}  // namespace minimpi::foreign
