#include "launcher/agent/rank_command.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "launcher/agent/foreign_abis.hpp"
#include "launcher/output/text.hpp"
#include "launcher/placement/cpus.hpp"
#include "runtime/bootstrap/control.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::launcher {
namespace {

void set_all(os::Environment& environment, std::initializer_list<const char*> names,
             std::size_t value) {
  for (const char* name : names) environment.set(name, std::to_string(value));
}

// Each process would then pin its first thread to the first CPU that it may use, and so on.
bool openmp_pins_threads(const os::Environment& environment) {
  const std::string binds = lower_case(environment.get("OMP_PROC_BIND"));
  return binds.empty() ? !environment.get("OMP_PLACES").empty() : binds != "false";
}

}  // namespace

RankCommands::RankCommands(const HostPlan& plan, const std::string& socket_name, int decoy)
    : plan_(plan) {
  for (std::size_t program = 0; program < plan.programs.size(); ++program) {
    for (const Rank rank : plan.programs[program].ranks) ranks_.emplace_back(rank, program);
  }
  for (const ProgramPlan& program : plan.programs) {
    os::Environment& environment = environments_.emplace_back(os::Environment::inherited());
    // Python has a buffer of its own, in which it would lose finished lines in a crash.
    if (!plan.output_is_terminal && environment.get("PYTHONUNBUFFERED").empty()) {
      environment.set("PYTHONUNBUFFERED", "1");
    }
    for (const std::string& assignment : program.variables) environment.set(assignment);
    // If another launcher started minirun, that is no business of its ranks.
    for (const char* name : {"PMI_FD", "PMI_PORT", "PMIX_NAMESPACE", control::kDecoyVariable}) {
      environment.unset(name);
    }
    redirect_foreign_libraries(environment);
    if (decoy >= 0) {
      set_all(environment, {"PMI_FD", control::kDecoyVariable}, decoy);
      forbid_open_mpi(environment);
    }
    environment.set(control::kSocketVariable, socket_name);
    environment.set(control::kSecretVariable, plan.secret);
    environment.set(control::kAddressVariable, plan.address);
    set_all(environment, {control::kSizeVariable, "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"},
            plan.job_size);
    set_all(environment, {"MINIRUN_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"},
            ranks_.size());
  }
  const bool openmp = std::ranges::any_of(environments_, openmp_pins_threads);
  if (!may_bind(plan.binding, openmp)) return;
  const Machine machine = Machine::of_this_process();
  machine_is_pretended_ = machine.is_pretended;
  cpus_ = bind_ranks(machine, plan.binding, ranks_.size(), openmp);
}

std::optional<RankCommand> RankCommands::next() {
  if (next_ == ranks_.size()) return std::nullopt;
  const std::size_t local_rank = next_++;
  const auto [rank, index] = ranks_[local_rank];
  const ProgramPlan& program = plan_.programs[index];
  RankCommand result{rank, {program.arguments, environments_[index], program.directory}, {}};
  os::Command& command = result.command;
  set_all(command.environment, {control::kRankVariable, "OMPI_COMM_WORLD_RANK", "PMI_RANK"}, rank);
  set_all(command.environment,
          {"MINIRUN_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}, local_rank);
  set_all(command.environment, {"MINIRUN_APPNUM"}, program.number);
  if (!cpus_.empty() && !machine_is_pretended_) command.cpus = cpus_[local_rank];
  if (plan_.report_bindings) {
    result.binding_report = fmt::format(
        "minirun: rank {} on {} {} CPUs {}\n", rank, excerpt(plan_.name),
        cpus_.empty() ? "is not bound, and may use" : "is bound to",
        describe_numbers(cpus_.empty() ? os::allowed_cpu_numbers() : cpus_[local_rank]));
  }
  return result;
}

}  // namespace minimpi::launcher
