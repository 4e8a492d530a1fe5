#pragma once

// Which rank runs on which host, with what program and environment.

#include <string>
#include <tuple>
#include <vector>

#include "launcher/links/route.hpp"
#include "launcher/options/options.hpp"
#include "runtime/envelope.hpp"

namespace minimpi::launcher {

struct ProgramPlan {
  std::vector<std::string> arguments;
  std::string directory;               // empty for minirun's own
  std::vector<std::string> variables;  // NAME=value, on top of the agent's environment
  std::vector<Rank> ranks;             // those on this host
  int number = 0;                      // its place on the command line

  static auto fields(auto& self) {
    return std::tie(self.arguments, self.directory, self.variables, self.ranks, self.number);
  }
};

// All that one agent needs to know.
struct HostPlan {
  std::string name;
  bool local = true;  // minirun runs on this host
  std::vector<ProgramPlan> programs;
  Rank job_size = 0;
  Binding binding;
  bool report_bindings = false;
  Route route;  // only minirun needs it
  // Filled in as the job starts.
  std::string secret;
  std::string address;  // this host's end of an ssh connection, or empty
  bool output_is_terminal = false;
  int silence_limit_ms = 0;
  std::int64_t grace_ms = 0;
  std::uint64_t trace_capacity = 0;  // events for each rank; 0 unless the job is traced

  std::vector<Rank> ranks() const;

  static auto fields(auto& self) {
    return std::tie(self.name, self.local, self.programs, self.job_size, self.binding,
                    self.report_bindings, self.secret, self.address, self.output_is_terminal,
                    self.silence_limit_ms, self.grace_ms, self.trace_capacity);
  }
};

struct JobPlan {
  std::vector<HostPlan> hosts;       // only those that run a rank
  std::vector<std::size_t> host_of;  // by rank

  Rank size() const { return static_cast<Rank>(host_of.size()); }
};

// Decides which rank runs where. More ranks than slots wrap around.
JobPlan plan_job(const Options& options);

// The variables of this process that ranks on other hosts get too, as NAME=value.
std::vector<std::string> exported_environment();

}  // namespace minimpi::launcher
