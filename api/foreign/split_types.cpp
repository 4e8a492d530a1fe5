// Open MPI's own types for MPI_Comm_split_type, which name the parts of a host.

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "api/foreign/arguments.hpp"

namespace minimpi::foreign {
namespace {

// OMPI_COMM_TYPE_HWTHREAD and so on. A board, a host and a computing unit are the same here.
enum Part { kThread = 1, kCore, kL1, kL2, kL3, kSocket, kNuma, kBoard, kHost, kUnit, kCluster };

// The first number in a file, which in a list of CPUs is the lowest.
int first_number(const std::filesystem::path& file, int otherwise) {
  int number = 0;
  return std::ifstream(file) >> number ? number : otherwise;
}

// The lowest CPU that shares the part with this one.
int first_cpu_in(Part part, int cpu) {
  const std::filesystem::path folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
  std::error_code absent;
  switch (part) {
    case kThread:
      return cpu;
    case kCore:
      return first_number(folder / "topology/thread_siblings_list", cpu);
    case kSocket:
      return first_number(folder / "topology/core_siblings_list", 0);
    case kNuma:
      for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
        const bool is_node = entry.path().filename().native().starts_with("node");
        if (is_node) return first_number(entry.path() / "cpulist", 0);
      }
      return 0;
    default:
      for (const auto& cache : std::filesystem::directory_iterator(folder / "cache", absent)) {
        const bool is_level = first_number(cache.path() / "level", 0) == part - kCore;
        if (is_level) return first_number(cache.path() / "shared_cpu_list", cpu);
      }
      return cpu;
  }
}

// A rank that may run in several such parts is in none, and stays alone.
int color_for(Part part) {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> parts;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) parts.push_back(first_cpu_in(part, cpu));
  }
  const bool is_in_one = !parts.empty() && std::ranges::min(parts) == std::ranges::max(parts);
  return is_in_one ? parts.front() : CPU_SETSIZE + ::getpid();
}

}  // namespace

int split_by_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* result) {
  if (kIsMpich || type < kThread || type > kCluster) {
    return PMPI_Comm_split_type(comm, to_standard(Family::split_type, type), key, info, result);
  }
  if (type >= kBoard && type <= kUnit) {
    return PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, key, info, result);
  }
  int code = MPI_SUCCESS;
  if (type == kCluster) {
    code = PMPI_Comm_split(comm, 0, key, result);
  } else {
    MPI_Comm host = MPI_COMM_NULL;
    code = PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    if (code != MPI_SUCCESS) return code;
    // One side of an intercommunicator may have no rank on this host.
    if (host == MPI_COMM_NULL) {
      if (result != nullptr) *result = host;
      return code;
    }
    code = PMPI_Comm_split(host, color_for(static_cast<Part>(type)), key, result);
    PMPI_Comm_free(&host);
  }
  const bool has_hints = code == MPI_SUCCESS && *result != MPI_COMM_NULL && info != MPI_INFO_NULL;
  return has_hints ? PMPI_Comm_set_info(*result, info) : code;
}

}  // namespace minimpi::foreign
