#include "runtime/os/cpu_location.hpp"

#include <fstream>

namespace minimpi::os {

CpuLocation locate_cpu(int cpu, const std::string& root) {
  const std::string folder = root + "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
  CpuLocation location;
  std::ifstream(folder + "/topology/physical_package_id") >> location.socket;
  // Index 3 is the third level, since the first has two caches. The lowest of its CPUs names it.
  std::ifstream(folder + "/cache/index3/shared_cpu_list") >> location.cache;
  return location;
}

}  // namespace minimpi::os
