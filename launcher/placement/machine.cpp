#include <hwloc.h>

#include <memory>

#include "launcher/placement/cpus.hpp"
#include "runtime/error.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::launcher {
namespace {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

Topology load_topology() {
  // Its plug-ins find devices, which takes long and is of no use here. Ranks may want them.
  constexpr const char* kPlugins = "HWLOC_PLUGINS_PATH";
  const bool was_set = std::getenv(kPlugins) != nullptr;
  ::setenv(kPlugins, "", 0);
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) fail(Fault::system, "hwloc cannot start");
  if (!was_set) ::unsetenv(kPlugins);
  Topology owner(topology, hwloc_topology_destroy);
  if (hwloc_topology_load(topology) != 0) fail(Fault::system, "hwloc cannot find the cores");
  return owner;
}

}  // namespace

Machine Machine::of_this_process() {
  const Topology owner = load_topology();
  hwloc_topology_t topology = owner.get();
  Machine machine;
  machine.is_pretended =
      !variable("HWLOC_SYNTHETIC").empty() && hwloc_topology_is_thissystem(topology) == 0;
  const os::CpuSet allowed = os::allowed_cpus();
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread)) != nullptr;) {
    const bool may_use = thread->os_index < allowed.size() && allowed[thread->os_index];
    if (!may_use && !machine.is_pretended) continue;
    const auto within = [&](hwloc_obj_type_t type, int otherwise) {
      hwloc_obj_t object =
          hwloc_get_next_obj_covering_cpuset_by_type(topology, thread->cpuset, type, nullptr);
      return object != nullptr ? static_cast<int>(object->logical_index) : otherwise;
    };
    const auto own = static_cast<int>(thread->logical_index);
    machine.cpus.push_back(
        {static_cast<int>(thread->os_index),
         {0, own, within(HWLOC_OBJ_CORE, own), within(HWLOC_OBJ_L1CACHE, Cpu::kNowhere),
          within(HWLOC_OBJ_L2CACHE, Cpu::kNowhere), within(HWLOC_OBJ_L3CACHE, Cpu::kNowhere),
          within(HWLOC_OBJ_NUMANODE, 0), within(HWLOC_OBJ_PACKAGE, 0), 0}});
  }
  if (machine.cpus.empty()) fail(Fault::system, "hwloc knows none of this process's CPUs");
  return machine;
}

}  // namespace minimpi::launcher
