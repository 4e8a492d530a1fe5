#include "launcher/placement/batch_systems.hpp"

#include <unistd.h>

#include "launcher/options/text_file.hpp"
#include "launcher/output/text.hpp"
#include "runtime/error.hpp"

namespace minimpi::launcher {
namespace {

// "a 4 b 4"
Hosts lsf_hosts(std::string_view pairs) {
  const std::vector<std::string_view> words = split(pairs, " \t\n");
  if (words.empty() || words.size() % 2 != 0) {
    fail(Fault::invalid_argument, "LSB_MCPU_HOSTS is '{}', and no list of hosts and counts",
         excerpt(pairs));
  }
  Hosts hosts;
  for (std::size_t word = 0; word < words.size(); word += 2) {
    check_host_name(words[word]);
    hosts.push_back(
        {std::string(words[word]), parse_count(words[word + 1], "a count in LSB_MCPU_HOSTS")});
  }
  return hosts;
}

// Lines of a host, a count, a queue and a range of processors.
Hosts sge_hosts(const std::string& path) {
  Hosts hosts;
  for_each_line(read_text_file(path, "PE_HOSTFILE"), path, [&](std::string_view line) {
    const std::vector<std::string_view> words = split(line, " \t");
    if (words.empty()) return;
    check_host_name(words[0]);
    hosts.push_back(
        {std::string(words[0]), parse_count(words.size() > 1 ? words[1] : "", "slots")});
  });
  if (hosts.empty()) fail(Fault::invalid_argument, "{} names no host", path);
  return hosts;
}

// The path of a program in `folder` or on PATH; empty if it is in neither.
std::string find_tool(const std::string& folder, std::string_view name) {
  std::vector<std::string_view> folders = split(variable("PATH"), ":");
  folders.insert(folders.begin(), folder);
  for (const std::string_view each : folders) {
    std::string path = fmt::format("{}/{}", each, name);
    if (each.starts_with('/') && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

// PBS passes no standard input to a task that it starts, and an agent's link needs that. So ssh
// logs in, and a tool of PBS then makes the agent part of the job.
std::string pbs_line_start() {
  const std::string job = shell_quoted(variable("PBS_JOBID"));
  const std::string_view home = variable("PBS_EXEC");
  const std::string folder = fmt::format("{}/bin", home.empty() ? "/opt/pbs" : home);
  if (const std::string tool = find_tool(folder, "pbs_attach"); !tool.empty()) {
    return fmt::format("exec {} -j {}", shell_quoted(tool), job);
  }
  if (const std::string tool = find_tool(folder, "pbs_track"); !tool.empty()) {  // Torque's
    return fmt::format("exec {} -j {} --", shell_quoted(tool), job);
  }
  return "exec";
}

std::string_view short_name(std::string_view name) {
  return parse_integer(cut(name, '.').first) ? name : cut(name, '.').first;
}

}  // namespace

std::string unknown_launcher(std::string_view name) {
  return fmt::format("'{}' is none of the launchers {}; see --launch-agent", excerpt(name),
                     kLaunchers);
}

Allocation Allocation::of_this_process() {
  if (Hosts hosts = slurm_allocation(); !hosts.empty()) return {"slurm", std::move(hosts)};
  if (const std::string path(variable("PBS_NODEFILE")); !path.empty()) {
    return {"pbs", parse_host_file(read_text_file(path, "PBS_NODEFILE"), path)};
  }
  if (const std::string_view pairs = variable("LSB_MCPU_HOSTS"); !pairs.empty()) {
    return {"lsf", lsf_hosts(pairs)};
  }
  if (const std::string path(variable("PE_HOSTFILE")); !path.empty()) {
    return {"sge", sge_hosts(path)};
  }
  return {};
}

Router::Router(const LauncherChoice& choice) : choice_(choice) {
  if (choice.name.empty() && !choice.command.empty()) return;
  const Allocation allocation = Allocation::of_this_process();
  system_ = allocation.system;
  for (const Host& host : allocation.hosts) {
    allocated_[std::string(short_name(host.name))].insert(host.name);
  }
}

const std::string* Router::allocated_name(std::string_view name) const {
  const auto alike = allocated_.find(short_name(name));
  if (alike == allocated_.end()) return nullptr;
  const auto& names = alike->second;  // such as n1.east and n1.west
  const auto found = names.size() == 1 ? names.begin() : names.find(name);
  return found != names.end() ? &*found : nullptr;
}

bool Router::is_local(const Host& host) const {
  const std::string* const own = allocated_name(own_host_name());
  return is_this_host(host) || (own != nullptr && *own == host.name);
}

Route Router::route(const Host& host, std::size_t index) const {
  const std::string* const allocated = allocated_name(host.name);
  const bool is_allocated = allocated != nullptr;
  const std::string launcher = !choice_.name.empty() ? choice_.name
                               : is_allocated        ? system_
                                                     : "ssh";
  if (!is_among(launcher, kLaunchers)) {
    fail(Fault::invalid_argument, "{}", unknown_launcher(launcher));
  }
  Route route{index, choice_.command, ""};
  if (launcher == "fork") return {index, {}, ""};
  const auto add = [&](const std::vector<std::string>& words) {
    route.command.insert(route.command.end(), words.begin(), words.end());
  };
  const auto run = [&](const std::string& folder, const std::string& name) {
    if (!route.command.empty()) return;
    const std::string path = folder.empty() ? "" : find_tool(folder, name);
    route.command = {path.empty() ? name : path};
  };
  const std::string& own_name = is_allocated ? *allocated : host.name;
  if (launcher == "slurm") {
    run("", "srun");
    // One task that may use all that the job has on the node, and whose output is not cut into
    // lines.
    add({"--nodes=1", "--ntasks=1", "--ntasks-per-node=1", "--nodelist=" + own_name, "--overlap",
         "--whole", "--cpu-bind=none", "--mpi=none", "--unbuffered", "--input=all", "--quiet",
         "--job-name=minirun"});
    add(choice_.arguments);
    add(choice_.srun_arguments);
  } else if (launcher == "lsf") {
    run(std::string(variable("LSF_BINDIR")), "blaunch");
    add(choice_.arguments);
    add({own_name});
  } else if (launcher == "sge") {
    run(fmt::format("{}/bin/{}", variable("SGE_ROOT"), variable("ARC")), "qrsh");
    add(choice_.arguments);
    add({"-inherit", "-V", own_name});
  } else {
    // Of two values for one option, ssh takes the first.
    run("", launcher == "rsh" ? "rsh" : "ssh");
    if (host.port != 0) add({"-p", std::to_string(host.port)});
    add(choice_.arguments);
    add(choice_.ssh_arguments);
    if (choice_.command.empty() && launcher != "rsh") add({"-x", "-T", "-o", "BatchMode=yes"});
    add({host.name});
    route.line_start = launcher == "pbs" ? pbs_line_start() : "exec";
  }
  return route;
}

}  // namespace minimpi::launcher
