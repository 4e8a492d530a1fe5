#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "launcher/agent/agent.hpp"
#include "launcher/agent/relay.hpp"
#include "launcher/job/job.hpp"
#include "launcher/job/spawning.hpp"
#include "launcher/links/pbs_shell.hpp"
#include "runtime/error.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/pretend/setup.hpp"
#include "runtime/support/printable.hpp"

namespace {

using minimpi::Fault;
namespace launcher = minimpi::launcher;
namespace os = minimpi::os;

constexpr int kUsageExitCode = 2;

// Whoever started minirun may have closed its standard streams or changed its signals.
void reset_inherited_state() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  std::signal(SIGCHLD, SIG_DFL);
  // A write to a closed pipe, or past `ulimit -f`, is to fail and not to kill. The signals are
  // blocked and not ignored, because ranks would inherit that.
  sigset_t failed_writes;
  sigemptyset(&failed_writes);
  sigaddset(&failed_writes, SIGPIPE);
  sigaddset(&failed_writes, SIGXFSZ);
  ::sigprocmask(SIG_BLOCK, &failed_writes, nullptr);
}

int run(const std::vector<std::string>& words) {
  reset_inherited_state();
  if (words.size() == 1 &&
      (words.front() == launcher::kAgentOption || words.front() == launcher::kRelayOption)) {
    os::Descriptor in = os::duplicate(STDIN_FILENO);
    ::dup2(os::open_null_device().get(), STDIN_FILENO);
    if (words.front() == launcher::kRelayOption) {
      launcher::serve_as_relay(std::move(in), os::duplicate(STDOUT_FILENO));
      return 0;
    }
    launcher::serve_as_agent(std::move(in), os::duplicate(STDOUT_FILENO), /*remote=*/true);
  }
  if (words.size() == 1 && words.front() == minimpi::spawn::kServeSpawnOption) {
    return launcher::run_spawned_job();
  }
  if (!words.empty() && words.front() == launcher::kPbsShellOption) {
    return launcher::serve_as_pbs_shell(std::span(words).subspan(1));
  }
  if (!words.empty() && words.front() == launcher::kPbsTaskOption) {
    return launcher::serve_as_pbs_task(std::span(words).subspan(1));
  }
  std::optional<launcher::Options> options = launcher::parse_options(words);
  if (!options) return 0;
  launcher::prepare_for_spawning(*options, words);
  launcher::JobPlan plan = launcher::plan_job(*options);
  // Every rank would refuse the same, and each would say so.
  minimpi::pretend::Setup::from(options->settings, plan.size());
  return launcher::run_job(*options, std::move(plan));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "minirun: %s\n", minimpi::printable(error.what()).c_str());
    const auto* const own = dynamic_cast<const minimpi::Error*>(&error);
    return own != nullptr && own->fault() != Fault::system ? kUsageExitCode : 1;
  }
}
