#include "runtime/bootstrap/environment.hpp"

#include "runtime/bootstrap/control.hpp"
#include "runtime/bootstrap/minirun.hpp"
#include "runtime/bootstrap/pmi.hpp"
#include "runtime/bootstrap/threads.hpp"
#include "runtime/bootstrap/words.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

// Each of these says that some launcher has started that many copies of this program.
void refuse_foreign_launcher() {
  for (const char* name : {"MINIRUN_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE",
                           "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (parse_integer(variable(name)).value_or(1) > 1) {
      fail(Fault::invalid_setting,
           "{}={} shows a launcher that minimpi cannot talk to; start this program with minirun, "
           "`srun --mpi=pmi2` or MPICH's mpiexec, or unset the variable to run it alone",
           name, variable(name));
    }
  }
}

std::unique_ptr<Bootstrap> join_launcher() {
  // minirun removes this variable, so if both are set, PMI is the nearer launcher.
  if (!variable(kPmiDescriptorVariable).empty()) return join_pmi();
  if (!variable(control::kSocketVariable).empty()) return join_minirun();
  refuse_foreign_launcher();
  return nullptr;
}

}  // namespace

std::unique_ptr<Bootstrap> bootstrap_from_environment() {
  std::unique_ptr<Bootstrap> bootstrap = join_launcher();
  return bootstrap ? std::move(bootstrap) : std::move(thread_bootstraps(1).front());
}

}  // namespace minimpi
