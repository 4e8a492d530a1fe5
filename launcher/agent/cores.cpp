#include "launcher/agent/cores.hpp"

#include <hwloc.h>

#include <map>
#include <memory>

#include "runtime/error.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::launcher {

std::vector<std::vector<int>> allowed_cores() {
  // Its plug-ins find devices, which takes long and is of no use here.
  ::setenv("HWLOC_PLUGINS_PATH", "", 1);
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) fail(Fault::system, "hwloc cannot start");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          hwloc_topology_destroy);
  if (hwloc_topology_load(topology) != 0) fail(Fault::system, "hwloc cannot find the cores");

  std::map<unsigned, std::vector<int>> by_position;
  for (const int cpu : os::allowed_cpu_numbers()) {
    hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(topology, cpu);
    if (thread == nullptr) continue;
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
    by_position[(core != nullptr ? core : thread)->logical_index].push_back(cpu);
  }
  std::vector<std::vector<int>> cores;
  cores.reserve(by_position.size());
  for (auto& [position, cpus] : by_position) cores.push_back(std::move(cpus));
  return cores;
}

}  // namespace minimpi::launcher
