#include "launcher/links/agent_link.hpp"

#include <unistd.h>

#include <csignal>

#include "launcher/agent/agent.hpp"
#include "launcher/output/text.hpp"
#include "runtime/error.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::launcher {
namespace {

constexpr std::string_view kBannerStart = "minirun agent speaks ";
// Once its link has closed, ssh needs only a moment.
constexpr Milliseconds kTimeToExit{5000};

}  // namespace

AgentProcess start_local_agent() {
  os::Ends link = os::make_socket_pair();
  const pid_t pid = os::checked(::fork(), "fork");
  if (pid == 0) {
    link.near = {};
    os::Descriptor out = os::duplicate(link.far.get());
    serve_as_agent(std::move(link.far), std::move(out), /*remote=*/false);
  }
  return {pid, "the agent", std::move(link.near), {}};
}

AgentProcess start_remote(const Route& route, std::string_view role) {
  os::Ends link = os::make_socket_pair();
  os::Ends error_output = os::make_pipe();
  // Only minirun's own path meets the remote shell. The rest travels as data, over the link.
  os::Command command{route.command, os::Environment::inherited()};
  if (!route.takes_shell_line) {
    command.arguments.push_back(os::executable_path());
    command.arguments.emplace_back(role);
  } else {
    command.arguments.push_back(
        fmt::format("exec {} {}", shell_quoted(os::executable_path()), role));
  }
  if (!route.command.empty()) {
    // A batch system would hand the first on as if it described the new login. The second makes
    // srun write a label into the link.
    for (const char* name : {"SSH_CONNECTION", "SLURM_LABELIO"}) command.environment.unset(name);
  }
  command.stdio = {link.far.get(), link.far.get(), error_output.far.get()};
  const os::Spawned spawned = os::spawn(command);
  if (spawned.error != 0) fail(Fault::system, "{}", spawned.problem);
  return {spawned.pid, command.arguments.front(), std::move(link.near),
          std::move(error_output.near)};
}

std::string AgentBanner::text() { return fmt::format("{}{}\n", kBannerStart, control::kVersion); }

std::string_view AgentBanner::skip(std::string_view bytes) {
  constexpr std::size_t kMostSkipped = 1 << 20;
  for (; !found_ && !bytes.empty(); bytes.remove_prefix(1)) {
    if (++skipped_ > kMostSkipped) fail(Fault::protocol, "its login prints without end");
    line_ += bytes.front();
    if (bytes.front() != '\n') continue;
    found_ = line_.ends_with(text());
    line_.pop_back();
    if (const std::size_t at = line_.find(kBannerStart); !found_ && at != line_.npos) {
      fail(Fault::protocol,
           "its minirun speaks protocol version {} and this one {}; install the same minimpi on "
           "both",
           excerpt(line_.substr(at + kBannerStart.size())), control::kVersion);
    }
    line_.clear();
  }
  return bytes;
}

AgentLink::AgentLink(EventLoop& loop, AgentProcess process, Handlers handlers)
    : pid_(process.pid),
      command_(std::move(process.command)),
      handlers_(std::move(handlers)),
      channel_(loop, std::move(process.link), {},
               {.message =
                    [this](Message message) {
                      if (message.kind == Kind::done) {
                        expected_to_end_ = true;
                        close_link("", kTimeToExit);
                      } else if (message.kind != Kind::heartbeat) {
                        handlers_.message(std::move(message));
                      }
                    },
                .closed =
                    [this](const std::string& problem) {
                      close_link(problem, problem.empty() ? kTimeToExit : Milliseconds(0));
                    },
                .filter =
                    [this](std::string_view bytes) {
                      heartbeat_.heard();
                      return banner_.skip(bytes);
                    }}),
      heartbeat_(
          loop, [this] { send({Kind::heartbeat}); },
          [this] {
            fell_silent_ = true;
            close_link(fmt::format("no answer for {:g} s",
                                   static_cast<double>(silence_limit_.count()) / 1000),
                       {});
          }),
      kill_timer_(loop) {
  if (process.error_output)
    error_output_.emplace(loop, std::move(process.error_output), handlers_.error_output);
}

void AgentLink::limit_silence(Milliseconds limit) {
  silence_limit_ = limit;
  if (channel_.open()) heartbeat_.start(limit);
}

void AgentLink::cancel() {
  expected_to_end_ = true;
  close_link("", {});
}

void AgentLink::close_link(const std::string& problem, Milliseconds time_to_exit) {
  if (problem_.empty()) problem_ = problem;
  channel_.close();
  heartbeat_.stop();
  if (pid_ != 0) kill_timer_.start(time_to_exit, [this] { ::kill(pid_, SIGKILL); });
}

void AgentLink::process_exited(int wait_status) {
  pid_ = 0;
  kill_timer_.cancel();
  channel_.drain();
  if (error_output_) error_output_->drain();
  close_link("", {});
  if (problem_.empty() && !expected_to_end_) {
    problem_ = fmt::format("{} {}", command_, describe_exit(wait_status));
  }
  handlers_.ended(problem_);
}

}  // namespace minimpi::launcher
