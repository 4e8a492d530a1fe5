#include "api/c/dynamic/dynamic.hpp"

#include <system_error>

#include "dynamic/inbox.hpp"
#include "dynamic/meeting.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/connect/connected_jobs.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/os/text.hpp"
#include "runtime/spawn/own_launcher.hpp"

namespace minimpi::c {
namespace {

// Null until it is needed. It outlives MPI_Finalize, since the jobs that it has spawned may.
std::atomic<spawn::OwnLauncher*> own_launcher = nullptr;

// Does the work, and gives this class to any failure that has none yet. A revocation keeps its own,
// and so does a member's death in a fault-tolerant job, since programs recover by those.
template <class Work>
auto failing_as(int error_class, Work work) try {
  return work();
} catch (const Rejection&) {
  throw;
} catch (const Error& error) {
  if (error.fault() == Fault::revoked || (process.fault_tolerant && error.rank())) throw;
  throw Rejection(error_class, error.what());
} catch (const std::system_error& error) {
  throw Rejection(error_class, error.what());
}

}  // namespace

Rank to_root(int root, const Comm& comm) {
  if (root < 0 || root >= comm.peers.size()) {
    reject(MPI_ERR_ROOT, "invalid root {}: the communicator has {} ranks", root, comm.peers.size());
  }
  return root;
}

void do_at_root(Comm& comm, Rank root, const std::function<void()>& work) {
  std::string failure;
  if (comm.peers.rank() == root) try {
      work();
    } catch (const std::exception& error) {
      const auto* rejection = dynamic_cast<const Rejection*>(&error);
      const int code = rejection != nullptr ? rejection->code() : Rejection(error).code();
      failure = control::pack(code, std::string(error.what()));
    }
  failure = dynamic::broadcast_text(comm.team, root, std::move(failure));
  if (failure.empty()) return;
  const auto [code, message] = control::unpack<int, std::string>(failure);
  throw Rejection(code, message);
}

Ref<Comm> meet_group(Comm& local, Rank leader, const std::function<dynamic::Swap()>& reach_leader) {
  dynamic::Swap swap;
  do_at_root(local, leader, [&] { swap = reach_leader(); });
  const dynamic::Meeting meeting = dynamic::meet(*process.runtime, local.team, leader, swap);
  process.outlives_peers |= !process.runtime->connected_jobs().empty();
  return make_child(local, local.peers.view(meeting.context), meeting.remote);
}

Ref<Comm> meet_failing_as(int error_class, Comm& local, Rank leader,
                          const std::function<dynamic::Swap()>& reach_leader) {
  return failing_as(error_class, [&] {
    return meet_group(local, leader, [&] { return failing_as(error_class, reach_leader); });
  });
}

Runtime& running_runtime() {
  if (process.runtime_users == 0) reject_outside_init();
  return *process.runtime;
}

void ask_launcher(const spawn::Request& request, const spawn::OnAnswer& answer) {
  Runtime& runtime = running_runtime();
  const auto unpack_answer = [answer](const std::string& packed) {
    answer(control::unpack<spawn::Answer>(packed));
  };
  if (runtime.bootstrap().launcher().request(control::pack(request), unpack_answer)) return;
  if (own_launcher == nullptr) {
    const Secret family = derive_secret(runtime.bootstrap().membership().identity.secret, "family");
    own_launcher = new spawn::OwnLauncher(
        secret_to_text(family), runtime.world().size(),
        [](const auto& failure) { abort_job_now(failure.exit_code, failure.description); });
  }
  own_launcher.load()->serve(request, answer);
}

spawn::Answer ask_launcher(const spawn::Request& request) {
  const auto answers = std::make_shared<dynamic::Inbox<spawn::Answer>>(running_runtime());
  ask_launcher(request, [answers](const spawn::Answer& answer) { answers->push(answer); });
  return answers->pop();
}

int universe_size() {
  std::optional<int> slots = parse_integer(variable(control::kUniverseVariable));
  if (!slots) slots = os::usable_cpus();
  return std::max(*slots, process.runtime->world().size());
}

void await_spawned_jobs() { delete own_launcher.exchange(nullptr); }

void defer_to_failing_spawned_job() {
  if (const spawn::OwnLauncher* launcher = own_launcher) {
    launcher->wait_if_a_job_is_failing(process.engine != nullptr && !process.fault_tolerant &&
                                       process.engine->job().deaths != 0);
  }
}

}  // namespace minimpi::c
