#include "launcher/placement/plan.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "launcher/output/text.hpp"
#include "launcher/placement/slots.hpp"
#include "runtime/error.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::launcher {
namespace {

// These describe a host or a login, so a remote rank keeps what its own login gave it.
bool belongs_to_login(std::string_view assignment) {
  constexpr std::string_view kPrefixes[] = {"HOME=",
                                            "USER=",
                                            "LOGNAME=",
                                            "SHELL=",
                                            "HOSTNAME=",
                                            "HOST=",
                                            "TMPDIR=",
                                            "DISPLAY=",
                                            "XAUTHORITY=",
                                            "KRB5CCNAME=",
                                            "SSH_",
                                            "XDG_",
                                            "DBUS_",
                                            "SLURMD_NODENAME=",
                                            "SLURM_NODEID=",
                                            "PBS_NODENUM=",
                                            "PBS_VNODENUM=",
                                            "PBS_TASKNUM=",
                                            "PBS_MOMPORT=",
                                            "MINIRUN_",
                                            "CUDA_VISIBLE_DEVICES="};
  return std::ranges::any_of(kPrefixes,
                             [&](auto prefix) { return assignment.starts_with(prefix); });
}

// The working directory by the name that the user knows, which other hosts likelier share.
std::filesystem::path working_directory() {
  std::filesystem::path logical = variable("PWD");
  std::error_code unusable;
  if (logical.is_absolute() && std::filesystem::equivalent(logical, ".", unusable)) return logical;
  return std::filesystem::current_path();
}

// Lets a program built against another MPI's standard ABI load minimpi, even with that MPI on the
// path. The folder holds nothing else, so no other library is displaced.
std::string library_path() {
  const std::filesystem::path prefix =
      std::filesystem::path(os::executable_path()).parent_path().parent_path();
  const std::string_view own = variable("LD_LIBRARY_PATH");
  return fmt::format("LD_LIBRARY_PATH={}/lib/minirun{}{}", prefix.native(), own.empty() ? "" : ":",
                     own);
}

ProgramPlan plan_program(const ProgramOptions& program, const Options& options, bool local) {
  ProgramPlan plan{
      program.arguments, {}, {}, {}, static_cast<int>(&program - options.programs.data())};
  std::vector<std::string>& variables = plan.variables;
  if (!local || !program.directory.empty()) {
    plan.directory =
        program.directory.empty() ? working_directory() : working_directory() / program.directory;
    variables.push_back("PWD=" + plan.directory);
  }
  variables.push_back(library_path());
  variables.insert(variables.end(), options.variables.begin(), options.variables.end());
  variables.insert(variables.end(), program.variables.begin(), program.variables.end());
  for (const auto& [key, given] : options.settings.given()) {
    // A rank may work in another folder.
    const bool is_path = key == "coll.rules_file" && !given.value.empty();
    variables.push_back(variable_name(key) + '=' +
                        (is_path ? (working_directory() / given.value).native() : given.value));
  }
  return plan;
}

class Planner {
 public:
  explicit Planner(const Options& options)
      : options_(options), router_(options.launcher, options.settings) {}

  JobPlan plan() {
    std::size_t next_shared = options_.order.first_slot;
    const bool is_pinned = !options_.placement.pinned.empty();
    std::optional<Slots> shared_slots;
    for (const ProgramOptions& program : options_.programs) {
      if (program.hosts.empty() || is_pinned) {
        if (!shared_slots) shared_slots.emplace(options_.hosts, options_);
        place(program, *shared_slots, next_shared);
      } else {
        std::size_t next = 0;
        place(program, Slots(program.hosts, options_), next);
      }
    }
    check_max_slots(options_.hosts);
    for (const ProgramOptions& program : options_.programs) check_max_slots(program.hosts);
    for (HostPlan& host : plan_.hosts) {
      host.job_size = plan_.size();
      host.report_bindings = options_.report_bindings;
    }
    return std::move(plan_);
  }

 private:
  void place(const ProgramOptions& program, const Slots& slots, std::size_t& next) {
    if (program.count == 0 && program.hosts.empty() && options_.programs.size() > 1) {
      fail(Fault::invalid_argument, "with several programs each needs -np, and {} has none",
           program.arguments.front());
    }
    const std::size_t count = program.count != 0 ? program.count : slots.size();
    if (plan_.host_of.size() + count > kMaxRanks) {
      fail(Fault::invalid_argument, "a job has at most {} ranks", kMaxRanks);
    }
    const Rank first = plan_.size();
    for (const Host* slot : slots.take(next, count)) {
      ++ranks_on_[{slot->name, slot->port}];
      const std::size_t index = find_host(*slot);
      HostPlan& host = plan_.hosts[index];
      if (host.programs.empty() || host.programs.back().ranks.back() < first) {
        host.programs.push_back(plan_program(program, options_, host.local));
      }
      if (const std::vector<PinnedRank>& pinned = options_.placement.pinned; !pinned.empty()) {
        host.binding.places.push_back(pinned[plan_.size()].cores);
      }
      host.programs.back().ranks.push_back(plan_.size());
      plan_.host_of.push_back(index);
    }
  }

  void check_max_slots(const Hosts& hosts) {
    for (const Host& host : merged(hosts)) {
      const int ranks = ranks_on_[{host.name, host.port}];
      if (ranks <= host.max_slots) continue;
      fail(Fault::invalid_argument,
           "{} would get {} ranks, but has max_slots={}; start fewer, or give other hosts more "
           "slots",
           host.name, ranks, host.max_slots);
    }
  }

  // All names for this host share one agent.
  std::size_t find_host(const Host& host) {
    const std::pair key(host.name, host.port);
    if (const auto known = index_.find(key); known != index_.end()) return known->second;
    const bool local = router_.is_local(host);
    const auto [entry, is_new] = index_.try_emplace(
        local ? std::pair(std::string("localhost"), 0) : key, plan_.hosts.size());
    if (is_new) {
      HostPlan& plan = plan_.hosts.emplace_back();
      plan.name = host.name;
      plan.local = local;
      if (!local) plan.route = router_.route(host, entry->second);
      plan.binding = options_.placement.binding;
      if (!options_.placement.pinned.empty()) {
        plan.binding.mode = Binding::Mode::slots;
        plan.binding.places.clear();
      }
    }
    return index_[key] = entry->second;
  }

  const Options& options_;
  const Router router_;
  JobPlan plan_;
  std::map<std::pair<std::string, int>, std::size_t> index_;  // by name and port
  std::map<std::pair<std::string, int>, int> ranks_on_;       // the same
};

}  // namespace

std::vector<Rank> HostPlan::ranks() const {
  std::vector<Rank> ranks;
  for (const ProgramPlan& program : programs) {
    ranks.insert(ranks.end(), program.ranks.begin(), program.ranks.end());
  }
  return ranks;
}

std::vector<std::string> exported_environment() {
  std::vector<std::string> variables = os::Environment::inherited().assignments();
  std::erase_if(variables, belongs_to_login);
  return variables;
}

JobPlan plan_job(const Options& options) { return Planner(options).plan(); }

}  // namespace minimpi::launcher
