#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/placement/plan.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::launcher {

struct RankCommand {
  Rank rank;
  os::Command command;
  std::string binding_report;  // a line for --report-bindings
};

// Turns a host's plan into what each of its ranks is started with.
class RankCommands {
 public:
  // `socket_name` is where ranks call their agent. `decoy` is a PmiDecoy's descriptor, or -1.
  RankCommands(const HostPlan& plan, const std::string& socket_name, int decoy);

  std::optional<RankCommand> next();

 private:
  const HostPlan& plan_;
  std::vector<os::Environment> environments_;        // by program
  std::vector<std::pair<Rank, std::size_t>> ranks_;  // with their programs
  std::vector<std::vector<int>> cpus_;  // by a rank's place on this host; empty unless binding
  bool machine_is_pretended_ = false;
  std::size_t next_ = 0;
};

}  // namespace minimpi::launcher
