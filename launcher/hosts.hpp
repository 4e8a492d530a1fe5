#pragma once

// The ways to name hosts. Each parser throws Fault::invalid_argument, naming what it cannot read.

#include <string>
#include <string_view>
#include <vector>

namespace minimpi::launcher {

inline constexpr int kMaxRanks = 65536;

struct Host {
  std::string name;
  int slots = 1;

  bool operator==(const Host&) const = default;
};

// Hosts in the order of their first mention. A repeated name adds to its slots.
using Hosts = std::vector<Host>;

// "a:4,b,[::1]:2"
Hosts parse_host_list(std::string_view list);

// Lines of `name`, `name:4` or `name slots=4`, with # comments. `path` is for error messages.
Hosts parse_host_file(std::string_view text, std::string_view path);
Hosts read_host_file(const std::string& path);

// Slurm's "node[01-03,7],login" and "4(x3),2,1".
Hosts parse_slurm_hosts(std::string_view node_list, std::string_view tasks_per_node);
// The hosts of the Slurm job that this process is in; none outside one.
Hosts slurm_allocation();

// A number from 1 to kMaxRanks. `what` names it in the error.
int parse_count(std::string_view text, std::string_view what);

}  // namespace minimpi::launcher
