#include "launcher/links/pbs_shell.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "launcher/links/pbs_task_manager.hpp"
#include "launcher/links/tunnel.hpp"
#include "launcher/options/compat_options.hpp"
#include "launcher/placement/hosts.hpp"
#include "runtime/error.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/text.hpp"
#include "runtime/transport/tcp/addresses.hpp"

namespace minimpi::launcher {
namespace {

constexpr const char* kCallSecretVariable = "MINIRUN_CALL_SECRET";
constexpr const char* kShellSettings[] = {"tcp.interface", "tcp.port_range", "tcp.encrypt"};
// Well within minirun's wait for an agent, so that the cause of a failure is reported.
constexpr std::chrono::seconds kTimeToCall{10};

// PBS sends SIGTERM to every process of the job. The agent acts on it, and still needs its link.
void outlive_sigterm() { os::catch_signals({SIGTERM}); }

// There is a shell for each host, and tcp.port_range may have fewer ports. Each needs one only
// until its task has called.
tcp::ListeningPoint listen_for_task(EventLoop& loop, const Settings& settings) {
  const auto deadline = TimeLimit::Clock::now() + kTimeToCall;
  for (Backoff backoff;; backoff.pause(Milliseconds(100))) {
    try {
      return tcp::listen(loop, settings, tcp::Loopback::may_reach_some, "");
    } catch (const Error& error) {
      if (error.fault() != Fault::system || TimeLimit::Clock::now() > deadline) throw;
    }
  }
}

// Returns no connection if the loop is stopped first.
AuthenticatedSocket accept_one_call(EventLoop& loop, tcp::ListeningPoint point,
                                    const Identity& identity) {
  using handshake::Answer;
  AuthenticatedSocket call;
  point.listener->open(identity, 1,
                       {.answer = [&](Rank) { return call ? Answer::declined : Answer::admitted; },
                        .admitted =
                            [&](Rank, AuthenticatedSocket connection) {
                              call = std::move(connection);
                              loop.stop();
                            }});
  loop.run();
  return call;
}

AuthenticatedSocket call_shell(const std::string& address) {
  // The shell decides on encryption.
  const Identity identity{.secret = secret_from_text(variable(kCallSecretVariable)),
                          .encryption = Encryption::off};
  const auto no_answer = [&](std::string_view detail) {
    return Error(Fault::system, fmt::format("host {} cannot call back ({}); tcp.interface and "
                                            "tcp.port_range choose where it calls",
                                            own_host_name(), detail));
  };
  DialResult result =
      dial({tcp::endpoints_of(address), identity, 0, kTimeToCall},
           {TimeLimit::Clock::now() + 2 * kTimeToCall}, [&] { return no_answer("no answer"); });
  if (!result.connection) throw no_answer(result.detail);
  return std::move(result.connection);
}

}  // namespace

std::vector<std::string> pbs_shell_command(int node, const std::string& pbs_folder,
                                           const Settings& settings) {
  std::vector<std::string> command = {os::executable_path(), std::string(kPbsShellOption),
                                      std::to_string(node), pbs_folder};
  for (const char* key : kShellSettings) command.push_back(settings.text(key));
  return command;
}

int serve_as_pbs_shell(std::span<const std::string> words) {
  outlive_sigterm();
  const int node = parse_integer(take_value(words, kPbsShellOption)).value_or(-1);
  const PbsTaskManager pbs(take_value(words, kPbsShellOption));
  Settings settings;
  for (const char* key : kShellSettings) settings.set(key, take_value(words, kPbsShellOption));
  const bool encrypts = settings.text("tcp.encrypt") != "off";
  if (encrypts) TlsSession::prepare();
  const Identity identity{.secret = random_secret(),
                          .encryption = encrypts ? Encryption::always : Encryption::off};

  EventLoop loop;
  tcp::ListeningPoint point = listen_for_task(loop, settings);
  std::vector<std::string> task = {os::executable_path(), std::string(kPbsTaskOption),
                                   point.address};
  task.insert(task.end(), words.begin(), words.end());
  // The library can only block, so it gets a thread.
  std::packaged_task<int()> run_task([&] {
    return pbs.run(node, task,
                   fmt::format("{}={}", kCallSecretVariable, secret_to_text(identity.secret)));
  });
  std::future<int> exit_code = run_task.get_future();
  const std::jthread thread([&] {
    run_task();
    loop.stop();
  });
  if (const AuthenticatedSocket call = accept_one_call(loop, std::move(point), identity)) {
    tunnel(call, {os::duplicate(STDIN_FILENO)});
    return exit_code.get();
  }
  fail(Fault::system,
       "PBS's task exited with code {} before it called back; the job's error output says why",
       exit_code.get());
}

int serve_as_pbs_task(std::span<const std::string> words) {
  outlive_sigterm();
  const AuthenticatedSocket shell = call_shell(take_value(words, kPbsTaskOption));
  os::Ends link = os::make_socket_pair();
  os::Command command{{take_value(words, kPbsTaskOption)}, os::Environment::inherited()};
  command.arguments.insert(command.arguments.end(), words.begin(), words.end());
  // With `qsub -V`, the second describes the login from which the job was submitted.
  for (const char* name : {kCallSecretVariable, "SSH_CONNECTION"}) command.environment.unset(name);
  command.stdio = {link.far.get(), link.far.get(), STDERR_FILENO};
  const os::Spawned spawned = os::spawn(command);
  if (spawned.error != 0) fail(Fault::system, "{}", spawned.problem);
  link.far = {};
  tunnel(shell, {std::move(link.near)});
  int status = 0;
  ::waitpid(spawned.pid, &status, 0);
  return os::exit_code_of(status);
}

}  // namespace minimpi::launcher
