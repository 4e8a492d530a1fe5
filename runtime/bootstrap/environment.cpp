#include "runtime/bootstrap/environment.hpp"

#include <algorithm>

#include "runtime/bootstrap/control.hpp"
#include "runtime/bootstrap/minirun.hpp"
#include "runtime/bootstrap/pmi.hpp"
#include "runtime/bootstrap/pmix.hpp"
#include "runtime/bootstrap/rank_variables.hpp"
#include "runtime/bootstrap/threads.hpp"
#include "runtime/error.hpp"
#include "runtime/os/text.hpp"

namespace minimpi {
namespace {

// Launchers that tell each process how many they have started.
constexpr const char* kSizeVariables[] = {
    "MINIRUN_SIZE",         "PMI_SIZE",      "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE",
    "MPIRUN_NPROCS",  // MVAPICH's mpirun_rsh
    "SLURM_STEP_NUM_TASKS", "FLUX_JOB_SIZE",
    "JSM_NAMESPACE_SIZE",  // IBM's jsrun
};

// Launchers that tell each process only its rank. Every rank but 0 refuses, and so the job fails.
constexpr const char* kRankVariables[] = {
    "PMI_RANK",    "PMI_ID", "PMIX_RANK",
    "PALS_RANKID",  // HPE's mpiexec
    "ALPS_APP_PE",  // Cray's aprun
    "MP_CHILD",     // IBM's poe
};

[[noreturn]] void refuse_launcher(const char* sign) {
  fail(Fault::invalid_setting,
       "{}={} shows a launcher that minimpi cannot talk to; start this program with minirun, "
       "`srun --mpi=pmi2`, `srun --mpi=pmix` or another MPI's mpiexec, or unset the variable to "
       "run it alone",
       sign, variable(sign));
}

// Launchers may run inside each other, and the nearest one counts. minirun clears the variables of
// PMI and PMIx, so where those are set as well as its own, they are the nearer.
std::unique_ptr<Bootstrap> join_launcher(const TimeLimit& limit) {
  if (started_through_pmi()) return join_pmi(limit);
  if (started_through_pmix()) return join_pmix(limit);
  if (!variable(control::kSocketVariable).empty()) return join_minirun(limit);
  for (const char* name : kSizeVariables) {
    if (parse_integer(variable(name)).value_or(1) > 1) refuse_launcher(name);
  }
  for (const char* name : kRankVariables) {
    if (parse_integer(variable(name)).value_or(0) > 0) refuse_launcher(name);
  }
  return nullptr;
}

}  // namespace

void restore_launch_environment() {
  const auto is_set = [](const char* name) { return !variable(name).empty(); };
  if (std::ranges::none_of(kSizeVariables, is_set) &&
      std::ranges::none_of(kRankVariables, is_set)) {
    recover_rank_variables();
  }
}

std::unique_ptr<Bootstrap> bootstrap_from_environment(const TimeLimit& limit) {
  std::unique_ptr<Bootstrap> bootstrap = join_launcher(limit);
  return bootstrap ? std::move(bootstrap) : std::move(thread_bootstraps(1).front());
}

}  // namespace minimpi
