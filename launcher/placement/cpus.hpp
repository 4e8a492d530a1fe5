#pragma once

// Placing one host's ranks on its CPUs. The functions throw Fault::invalid_argument if the host
// cannot do as asked.

#include <array>
#include <vector>

#include "launcher/placement/policy.hpp"

namespace minimpi::launcher {

// A hardware thread.
struct Cpu {
  static constexpr int kNowhere = -1;

  int number;  // the system's
  // By Level, the number of the object that it is part of; kNowhere for a cache that it lacks.
  std::array<int, static_cast<std::size_t>(Level::host) + 1> object;

  int in(Level level) const { return object[static_cast<std::size_t>(level)]; }
};

struct Machine {
  // Asks hwloc.
  static Machine of_this_process();

  std::vector<Cpu> cpus;  // those that may be used, neighbours first
  // HWLOC_SYNTHETIC has described it, so that a placement can be shown but not carried out.
  bool is_pretended = false;
};

// Whether bind_ranks() could bind anything. Loading the topology takes longer than a small launch.
bool may_bind(const Binding& binding, bool openmp_pins_threads);

// The numbers of each rank's CPUs; or nothing, if the ranks stay unbound.
std::vector<std::vector<int>> bind_ranks(const Machine& machine, const Binding& binding,
                                         std::size_t ranks, bool openmp_pins_threads);

// How many ranks the host has room for: by ppr:N, or else with PE=N cores for each.
int count_places(const Machine& machine, const Binding& binding);

}  // namespace minimpi::launcher
