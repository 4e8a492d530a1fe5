#include "launcher/placement/batch_systems.hpp"

#include <unistd.h>

#include <filesystem>

#include "launcher/links/pbs_shell.hpp"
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

// Where PBS or Torque is installed; empty if that is not known.
std::string pbs_folder() {
  const std::string_view home = variable("PBS_EXEC");
  const std::string tool =
      find_tool(fmt::format("{}/bin", home.empty() ? "/opt/pbs" : home), "pbsdsh");
  return tool.empty() ? "" : std::filesystem::canonical(tool).parent_path().parent_path();
}

std::string file_name(const std::filesystem::path& path) { return path.filename(); }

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

Router::Router(LauncherChoice choice, const Settings& settings)
    : choice_(std::move(choice)), settings_(settings) {
  // Scripts for other MPIs name these in place of ssh. They would pass no link on.
  if (!choice_.command.empty() &&
      is_among(file_name(choice_.command.front()), "pbs_tmrsh pbsdsh")) {
    choice_.name = "pbs";
    choice_.command.clear();
  }
  if (choice_.name.empty() && !choice_.command.empty()) return;
  const Allocation allocation = Allocation::of_this_process();
  // Without the cookie this process is no task of PBS, and has only been given a list of hosts.
  const bool is_only_a_list = allocation.system == "pbs" && variable("PBS_JOBCOOKIE").empty();
  system_ = is_only_a_list ? "ssh" : allocation.system;
  for (int place = 0; const Host& host : allocation.hosts) {
    allocated_[std::string(short_name(host.name))].try_emplace(host.name, place++);
  }
}

const Router::Nodes::value_type* Router::find_node(std::string_view name) const {
  const auto alike = allocated_.find(short_name(name));
  if (alike == allocated_.end()) return nullptr;
  const Nodes& nodes = alike->second;  // such as n1.east and n1.west
  const auto found = nodes.size() == 1 ? nodes.begin() : nodes.find(name);
  return found != nodes.end() ? &*found : nullptr;
}

bool Router::is_local(const Host& host) const {
  const auto* const own = find_node(own_host_name());
  return is_this_host(host) || (own != nullptr && own->first == host.name);
}

std::vector<std::string> Router::pbs_command(const Host& host) const {
  const auto* const node = find_node(host.name);
  if (system_ != "pbs" || node == nullptr) {
    fail(Fault::invalid_argument, "{} is in no PBS job of this process; use --launcher ssh",
         host.name);
  }
  // PBS knows a host only by its line in the file that PBS wrote, and names after the job.
  if (!file_name(variable("PBS_NODEFILE")).starts_with(variable("PBS_JOBID"))) {
    fail(Fault::invalid_argument,
         "PBS_NODEFILE is not PBS's own file; leave it as it was and give yours with --hostfile, "
         "or use --launcher ssh");
  }
  return pbs_shell_command(node->second, pbs_folder(), settings_);
}

Route Router::route(const Host& host, std::size_t index) const {
  const auto* const node = find_node(host.name);
  const bool is_allocated = node != nullptr;
  const std::string launcher = !choice_.name.empty() ? choice_.name
                               : is_allocated        ? system_
                                                     : "ssh";
  if (!is_among(launcher, kLaunchers)) {
    fail(Fault::invalid_argument, "{}", unknown_launcher(launcher));
  }
  if (launcher == "fork") return {index, {}};
  if (launcher == "pbs" && choice_.command.empty()) return {index, pbs_command(host)};
  Route route{index, choice_.command};
  const auto add = [&](const std::vector<std::string>& words) {
    route.command.insert(route.command.end(), words.begin(), words.end());
  };
  const auto run = [&](const std::string& folder, const std::string& name) {
    if (!route.command.empty()) return;
    const std::string path = folder.empty() ? "" : find_tool(folder, name);
    route.command = {path.empty() ? name : path};
  };
  const std::string& own_name = is_allocated ? node->first : host.name;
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
    route.takes_shell_line = true;
  }
  return route;
}

}  // namespace minimpi::launcher
