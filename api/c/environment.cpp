// Clocks, versions, the host's name and memory.

#include <sys/utsname.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <ctime>

#include "api/c/entry.hpp"
#include "api/c/info.hpp"

namespace minimpi::c {
namespace {

double read_clock(int (*query)(clockid_t, timespec*)) {
  timespec time{};
  query(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

std::string processor_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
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

void allocate_memory(MPI_Aint size, const Info& hints, void*& memory) {
  constexpr std::size_t kCacheLine = 64;
  const std::size_t alignment = std::max(alignment_asked_by(hints), kCacheLine);
  if (posix_memalign(&memory, alignment, to_size(size, MPI_ERR_ARG)) != 0) {
    reject(MPI_ERR_NO_MEM, "cannot allocate {} bytes", size);
  }
}

}  // namespace

MINIMPI_EXPORT(double, MPI_Wtime, ()) { return read_clock(clock_gettime); }
MINIMPI_EXPORT(double, MPI_Wtick, ()) { return read_clock(clock_getres); }
// It exists for profilers to replace.
MINIMPI_EXPORT(int, MPI_Pcontrol, (int, ...)) { return MPI_SUCCESS; }

MINIMPI_ENTRY(MPI_Get_version, (int* major, int* minor), kNoComm, out(major) = MPI_VERSION,
              out(minor) = MPI_SUBVERSION)
MINIMPI_ENTRY(MPI_Get_library_version, (char* text, int* length), kNoComm,
              out(length) = write_text("minimpi " MINIMPI_VERSION, text,
                                       MPI_MAX_LIBRARY_VERSION_STRING))
MINIMPI_ENTRY(MPI_Get_processor_name, (char* name, int* length), kNoComm,
              out(length) = write_text(processor_name(), name, MPI_MAX_PROCESSOR_NAME))

MINIMPI_ENTRY(MPI_Alloc_mem, (MPI_Aint size, MPI_Info info, void* address), kNoComm,
              allocate_memory(size, to_hints(info), out(static_cast<void**>(address))))
MINIMPI_ENTRY(MPI_Free_mem, (void* memory), kNoComm, std::free(memory))

}  // namespace minimpi::c
