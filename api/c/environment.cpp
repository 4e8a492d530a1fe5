// Clocks, versions, the host's name and memory.

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <cstring>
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

// How a Fortran binding has said that its LOGICAL of one size spells true and false.
struct FortranBooleans {
  static constexpr int kLargestSize = 16;

  bool is_set;
  std::array<std::byte, kLargestSize> true_value;
  std::array<std::byte, kLargestSize> false_value;
};

FortranBooleans& booleans_of_size(int size) {
  static std::array<FortranBooleans, FortranBooleans::kLargestSize + 1> by_size;
  if (size > FortranBooleans::kLargestSize || !std::has_single_bit(to_size(size, MPI_ERR_ARG))) {
    reject(MPI_ERR_ARG, "no Fortran LOGICAL has {} bytes", size);
  }
  return by_size[static_cast<std::size_t>(size)];
}

void copy_logical(void* to, const void* from, int size) {
  if (to == nullptr || from == nullptr) reject(MPI_ERR_ARG, "the pointer for a LOGICAL is null");
  std::memcpy(to, from, static_cast<std::size_t>(size));
}

void set_booleans(int size, const void* true_value, const void* false_value) {
  FortranBooleans& booleans = booleans_of_size(size);
  if (booleans.is_set) reject(MPI_ERR_ABI, "the {}-byte booleans have been set before", size);
  copy_logical(booleans.true_value.data(), true_value, size);
  copy_logical(booleans.false_value.data(), false_value, size);
  booleans.is_set = true;
}

bool get_booleans(int size, void* true_value, void* false_value) {
  const FortranBooleans& booleans = booleans_of_size(size);
  if (!booleans.is_set) return false;
  copy_logical(true_value, booleans.true_value.data(), size);
  copy_logical(false_value, booleans.false_value.data(), size);
  return true;
}

}  // namespace

MINIMPI_EXPORT(double, MPI_Wtime, ()) { return read_clock(clock_gettime); }
MINIMPI_EXPORT(double, MPI_Wtick, ()) { return read_clock(clock_getres); }
// It exists for profilers to replace.
MINIMPI_EXPORT(int, MPI_Pcontrol, (int, ...)) { return MPI_SUCCESS; }

MINIMPI_ENTRY(MPI_Get_version, (int* major, int* minor), kNoComm, out(major) = MPI_VERSION,
              out(minor) = MPI_SUBVERSION)
MINIMPI_ENTRY(MPI_Abi_get_version, (int* major, int* minor), kNoComm, out(major) = MPI_ABI_VERSION,
              out(minor) = MPI_ABI_SUBVERSION)
MINIMPI_ENTRY(MPI_Get_library_version, (char* text, int* length), kNoComm,
              out(length) = write_text("minimpi " MINIMPI_VERSION, text,
                                       MPI_MAX_LIBRARY_VERSION_STRING))
MINIMPI_ENTRY(MPI_Get_processor_name, (char* name, int* length), kNoComm,
              out(length) = write_text(processor_name(), name, MPI_MAX_PROCESSOR_NAME))

MINIMPI_ENTRY(MPI_Alloc_mem, (MPI_Aint size, MPI_Info info, void* address), kNoComm,
              allocate_memory(size, to_hints(info), out(static_cast<void**>(address))))
MINIMPI_ENTRY(MPI_Free_mem, (void* memory), kNoComm, std::free(memory))

MINIMPI_ENTRY(MPI_Abi_set_fortran_booleans, (int size, void* true_value, void* false_value),
              kNoComm, set_booleans(size, true_value, false_value))
MINIMPI_ENTRY(MPI_Abi_get_fortran_booleans,
              (int size, void* true_value, void* false_value, int* is_set), kNoComm,
              out(is_set) = get_booleans(size, true_value, false_value))

}  // namespace minimpi::c
