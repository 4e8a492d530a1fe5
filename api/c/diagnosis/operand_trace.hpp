#pragma once

#include <cstddef>

namespace minimpi {
struct Call;
}

// These tell the trace, if there is one, how much data the program gave to the current call. What
// the library exchanges for its own needs, as in MPI_Win_allocate, is not the program's.
namespace minimpi::c {

struct Comm;

void trace_operand(const Comm& comm, const minimpi::Call& call);
// To a window or a file, in either direction.
void trace_access(std::size_t bytes);

}  // namespace minimpi::c
