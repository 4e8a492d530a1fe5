// Clocks, versions and the host's name.

#include <sys/utsname.h>

#include <ctime>

#include "api/c/entry.hpp"
#include "api/c/pretending.hpp"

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

}  // namespace

MINIMPI_EXPORT(double, MPI_Wtime, ()) {
  if (process.has_virtual_time.load(std::memory_order_relaxed)) [[unlikely]] {
    if (const std::optional<double> time = virtual_time()) return *time;
  }
  return read_clock(clock_gettime);
}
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

}  // namespace minimpi::c
