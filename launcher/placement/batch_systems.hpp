#pragma once

// What Slurm, PBS, LSF and SGE tell a job about its hosts, and how a process is started on one.

#include <map>
#include <string>
#include <vector>

#include "launcher/links/route.hpp"
#include "launcher/placement/hosts.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi::launcher {

// The hosts of the batch job that this process is in; none outside one.
struct Allocation {
  static Allocation of_this_process();

  std::string system;  // "slurm", "pbs", "lsf" or "sge"
  Hosts hosts;
};

// What the user has said about starting agents.
struct LauncherChoice {
  // One of kLaunchers. If empty, the batch system's for its hosts, unless `command` is given.
  std::string name;
  std::vector<std::string> command;    // in place of the launcher's own program
  std::vector<std::string> arguments;  // for whichever launcher it is
  std::vector<std::string> ssh_arguments;
  std::vector<std::string> srun_arguments;
};

inline constexpr std::string_view kLaunchers = "ssh rsh slurm pbs lsf sge fork";
// What to say of a name that is not among them.
std::string unknown_launcher(std::string_view name);

class Router {
 public:
  Router(LauncherChoice choice, const Settings& settings);

  // Also knows the batch system's name for this host, which may have a domain that its own lacks.
  bool is_local(const Host& host) const;
  // `index` is the host's number in the job's plan.
  Route route(const Host& host, std::size_t index) const;

 private:
  // The batch system's names for hosts, each with the place where it is first listed.
  using Nodes = std::map<std::string, int, std::less<>>;

  // The name may have another domain. Null outside the job.
  const Nodes::value_type* find_node(std::string_view name) const;
  std::vector<std::string> pbs_command(const Host& host) const;

  LauncherChoice choice_;
  const Settings& settings_;
  std::string system_;
  std::map<std::string, Nodes, std::less<>> allocated_;  // by short name
};

}  // namespace minimpi::launcher
