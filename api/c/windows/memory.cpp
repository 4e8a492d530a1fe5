// MPI_Alloc_mem. The ranks of a host can map what it gives, so a window made on it is as quick as
// an allocated one.

#include <bit>
#include <charconv>

#include "api/c/entry.hpp"
#include "api/c/windows/win.hpp"

namespace minimpi::c {
namespace {

// Before MPI_Init and after MPI_Finalize there is only ordinary memory.
void* allocate_memory(std::size_t size, std::size_t alignment) {
  if (process.engine == nullptr || process.stopped) {
    return rma::SharedHeap(nullptr).allocate(size, alignment).release();
  }
  return shared_heap().allocate(size, alignment, rma::SharedHeap::OnFork::copy).release();
}

void free_memory(void* memory) {
  for (rma::SharedHeap* heap : {process.heap, process.earlier_heap}) {
    if (heap != nullptr && heap->offset_of({static_cast<std::byte*>(memory), 1}))
      return heap->free(memory);
  }
  rma::SharedHeap(nullptr).free(memory);
}

}  // namespace

rma::SharedHeap& shared_heap() {
  if (process.heap == nullptr)
    process.heap = new rma::SharedHeap(process.engine->job().shared_memory);
  return *process.heap;
}

std::size_t alignment_asked_by(const Info& hints) {
  const std::string_view text = value_of(hints, "mpi_minimum_memory_alignment").value_or("1");
  std::size_t alignment = 0;
  const char* end = std::from_chars(text.begin(), text.end(), alignment).ptr;
  if (end != text.end() || !std::has_single_bit(alignment)) {
    reject(MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is '{}', not a power of two", text);
  }
  return alignment;
}

MINIMPI_ENTRY(MPI_Alloc_mem, (MPI_Aint size, MPI_Info info, void* baseptr), kNoComm,
              void*& memory = out(static_cast<void**>(baseptr), "the memory");
              memory = allocate_memory(to_size(size, MPI_ERR_ARG),
                                       alignment_asked_by(to_hints(info))))
MINIMPI_ENTRY(MPI_Free_mem, (void* base), kNoComm, free_memory(base))

}  // namespace minimpi::c
