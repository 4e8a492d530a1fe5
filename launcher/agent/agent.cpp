#include "launcher/agent/agent.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "launcher/agent/foreign_watch.hpp"
#include "launcher/agent/pmi_decoy.hpp"
#include "launcher/agent/rank_command.hpp"
#include "launcher/agent/trace_buffers.hpp"
#include "launcher/links/agent_link.hpp"
#include "launcher/output/text.hpp"
#include "launcher/placement/cpus.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/rank_variables.hpp"
#include "runtime/net/authenticated_listener.hpp"
#include "runtime/net/signals.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/descriptor_limit.hpp"
#include "runtime/os/socket_owner.hpp"

namespace minimpi::launcher {
namespace {

// The most output that may be on its way to minirun, or waiting there to be written. Beyond it the
// agent stops reading, so ranks block in their writes.
constexpr std::size_t kOutputWindow = std::size_t{512} << 10;
// How long a process that the ranks have left behind, such as `tee`, gets to end by itself.
constexpr Milliseconds kWaitForLeftovers{250};

// The addresses of minirun's host and of this one, which ssh has just shown to work.
std::string ssh_addresses() {
  const auto words = split(variable("SSH_CONNECTION"), " ");
  if (words.size() != 4) return control::pack(std::string(), std::string());
  return control::pack(words[0], words[2]);
}

std::string survey(const Binding& binding) {
  try {
    return control::pack(count_places(Machine::of_this_process(), binding), std::string());
  } catch (const Error& error) {
    return control::pack(0, std::string(error.what()));
  }
}

class Agent {
 public:
  Agent(os::Descriptor in, os::Descriptor out, bool remote, pid_t rank_group)
      : rank_group_(rank_group),
        // A SIGTERM to minirun's process group is for minirun to act on.
        signals_(loop_, remote ? std::vector{SIGCHLD, SIGTERM} : std::vector{SIGCHLD},
                 std::bind_front(&Agent::on_signal, this)),
        link_(loop_, std::move(in), std::move(out),
              {.message = std::bind_front(&Agent::on_message, this),
               .closed = [this](const std::string&) { close_link_and_end(); }}) {
    link_.send({Kind::hello, control::kEveryRank, ssh_addresses()});
    if (remote) heartbeat_.start(kWaitForPlan);
  }

  void run() { loop_.run(); }

 private:
  struct LocalRank {
    std::optional<Source> output;
    std::optional<Source> error;
    // The connection from the process that called MPI_Init, which may be a child of a wrapper
    // script.
    std::optional<Channel> control;
    pid_t mpi_process = 0;
    bool finished = false;  // or has withdrawn from joining
    int programs_finished = 0;
    // Whether the process that the agent started, and the one that called MPI_Init, were alive when
    // the agent began to end them. If not, the death is their own, however late it is noticed.
    bool is_being_ended = false;
    bool mpi_process_is_being_ended = false;
  };

  void on_message(const Message& message) {
    heartbeat_.heard();
    switch (message.kind) {
      case Kind::environment:
        return adopt_environment(control::unpack<std::vector<std::string>>(message.body));
      case Kind::launch:
        return launch(control::unpack<HostPlan>(message.body));
      case Kind::survey:
        link_.send(
            {Kind::survey, control::kEveryRank, survey(control::unpack<Binding>(message.body))});
        return end({});
      case Kind::input:
        return on_input(message.body);
      case Kind::output_taken:
        output_in_flight_ -= control::unpack<std::size_t>(message.body);
        return apply_output_window();
      case Kind::signal:
        for (const auto& [pid, rank] : running_) ::kill(pid, control::unpack<int>(message.body));
        return;
      case Kind::suspend:
        return suspend(control::unpack<bool>(message.body));
      case Kind::end:
        return end(Milliseconds(control::unpack<long>(message.body)));
      case Kind::clock:
        return link_.send({Kind::clock, 0, message.body + control::pack(trace::now())});
      case Kind::flush:
        if (auto& channel = ranks_[message.rank].control) channel->drain();
        return link_.send({Kind::flushed, message.rank});
      case Kind::heartbeat:
        return;
      default:
        for (auto& [rank, local] : ranks_) {
          const bool addressed = message.rank == rank || message.rank == control::kEveryRank;
          if (addressed && local.control) local.control->send(message);
        }
    }
  }

  void launch(HostPlan plan) {
    plan_ = std::move(plan);
    descriptor_limit_ = os::raise_descriptor_limit();
    const std::string socket_name = listen_for_ranks();
    if (plan_.job_size > 1) {
      const auto caught = [this](std::optional<Rank> rank, const std::string& reason) {
        link_.send({Kind::abort, rank.value_or(plan_.ranks().front()), control::pack(1, reason)});
      };
      decoy_.emplace(loop_, caught);
      foreign_watch_.emplace(loop_, caught);
    }
    if (!plan_.local) heartbeat_.start(Milliseconds(plan_.silence_limit_ms));
    try {
      commands_.emplace(plan_, socket_name, decoy_ ? decoy_->inherited_descriptor() : -1);
    } catch (const Error& error) {
      const int code = error.fault() == Fault::system ? 1 : 2;
      return link_.send(
          {Kind::abort, plan_.ranks().front(), control::pack(code, std::string(error.what()))});
    }
    start_next();
  }

  // Returns the name of the socket, which has no file.
  std::string listen_for_ranks() {
    // A rank takes two pipes and a socket, and a traced one its buffer too.
    constexpr std::size_t kOwnDescriptors = 9;
    const std::size_t ranks = plan_.ranks().size();
    os::require_descriptors(ranks * (plan_.trace_capacity != 0 ? 4 : 3) + kOwnDescriptors,
                            fmt::format("{} ranks on host {}", ranks, plan_.name));
    std::string name = "minirun-" + secret_to_text(random_secret()).substr(0, 16);
    listener_.emplace(loop_, Endpoint{'@' + name});
    listener_->open({secret_from_text(plan_.secret), control::kAgent}, static_cast<Rank>(ranks),
                    {[](Rank) { return handshake::Answer::admitted; },
                     std::bind_front(&Agent::on_connection, this)});
    return name;
  }

  // One at a time, so that heartbeats and minirun's messages get through however long it all takes.
  void start_next() {
    std::optional<RankCommand> next = ending_ ? std::nullopt : commands_->next();
    if (next && start(*next)) return loop_.post([this] { start_next(); });
    all_started_ = true;
    reap();
  }

  bool start(RankCommand& next) {
    os::Spawned spawned;
    try {
      spawned = spawn(next.rank, next.command);
    } catch (const Error& error) {
      spawned.problem = error.what();
    }
    if (spawned.pid == 0) {
      const int code = spawned.error == ENOENT ? 127 : 126;  // as a shell has it
      link_.send({Kind::abort, next.rank, control::pack(code, spawned.problem)});
      return false;
    }
    running_[spawned.pid] = next.rank;
    if (foreign_watch_) foreign_watch_->on_start(next.rank, spawned.pid, next.command.environment);
    if (plan_.report_bindings) forward(next.rank, Kind::standard_error, next.binding_report);
    return true;
  }

  os::Spawned spawn(Rank rank, os::Command& command) {
    // Behind a terminal, programs write each line at once, as they would without minirun.
    os::Ends output = plan_.output_is_terminal ? os::make_terminal_pipe() : os::make_pipe();
    os::Ends error = os::make_pipe();
    os::Ends input;
    if (rank == 0 && !plan_.local) {
      input = os::make_pipe();
      input_.emplace(loop_, std::move(input.far));
    } else {
      input.near = rank == 0 ? os::duplicate(STDIN_FILENO) : os::open_null_device();
    }
    command.stdio = {input.near.get(), output.far.get(), error.far.get()};
    command.group = rank_group_;
    const bool traced = plan_.trace_capacity != 0;
    command.environment.set(trace::kTraceBufferVariable,
                            traced ? trace_buffers_.create(rank, plan_.trace_capacity) : "");
    command.descriptor_limit = descriptor_limit_;
    LocalRank& local = ranks_[rank];
    local.output.emplace(loop_, std::move(output.near),
                         std::bind_front(&Agent::forward, this, rank, Kind::standard_output));
    local.error.emplace(loop_, std::move(error.near),
                        std::bind_front(&Agent::forward, this, rank, Kind::standard_error));
    return rank_variables_.spawn(command);
  }

  void forward(Rank rank, Kind stream, std::string_view text) {
    link_.send({stream, rank, std::string(text)});
    output_in_flight_ += text.size();
    apply_output_window();
  }

  void apply_output_window() {
    const bool full = output_in_flight_ >= kOutputWindow && link_.open();
    if (!std::exchange(output_paused_, full) && !full) return;
    for (auto& [rank, local] : ranks_) {
      for (std::optional<Source>* source : {&local.output, &local.error}) {
        if (*source) full ? (*source)->pause() : (*source)->resume();
      }
    }
  }

  void on_input(std::string_view piece) {
    if (!input_) return;
    if (piece.empty()) return input_->close();
    input_->write(piece);
    input_->when_empty([this] {
      if (input_->open()) link_.send({Kind::input_taken, 0});
    });
  }

  void on_connection(Rank rank, AuthenticatedSocket connection) {
    os::Descriptor socket = std::move(connection.descriptor);  // a Unix socket, and so plain
    const pid_t process = os::peer_process(socket.get());
    const auto found = ranks_.find(rank);
    if (found == ranks_.end()) return;
    LocalRank& local = found->second;
    if (local.control) local.control->drain();
    // A script may run one MPI program after another, each of which takes the rank in turn.
    const bool is_free =
        local.mpi_process == 0 ||
        (local.finished && (local.mpi_process == process || ::kill(local.mpi_process, 0) != 0));
    const auto admission = is_free                        ? control::Admission::granted
                           : local.mpi_process == process ? control::Admission::duplicate
                                                          : control::Admission::run_alone;
    os::send_all(socket.get(),
                 control::encode(
                     {Kind::admission, rank, control::pack(admission, local.programs_finished)}));
    if (!is_free) return;
    local.mpi_process = process;
    local.finished = false;
    if (foreign_watch_) foreign_watch_->on_join(rank, process);
    const auto relay = [this, rank, &local](Message message) {
      if (message.kind == Kind::finish) ++local.programs_finished;
      if (message.kind == Kind::finish || message.kind == Kind::withdraw) local.finished = true;
      message.rank = rank;
      link_.send(message);
    };
    const auto on_closed = [this, rank, &local](const std::string&) {
      if (foreign_watch_) foreign_watch_->on_leave(rank);
      if (!local.finished && !local.mpi_process_is_being_ended) {
        link_.send({Kind::disconnected, rank});
      }
    };
    local.control.emplace(loop_, std::move(socket), os::Descriptor(),
                          Channel::Handlers{.message = relay, .closed = on_closed});
  }

  void on_signal(int signal) {
    if (signal == SIGCHLD) return reap();
    // As a batch system does at the job's time limit.
    link_.send({Kind::terminated, commands_ ? plan_.ranks().front() : 0});
    end(Milliseconds(plan_.grace_ms));
  }

  void reap() {
    while (const std::optional<os::Exit> ended = os::reap()) {
      const auto rank = running_.extract(ended->pid);
      if (!rank) continue;
      // Whether it has finalized decides what its exit means, so its messages go first.
      if (auto& channel = ranks_[rank.mapped()].control) channel->drain();
      const int signal = WIFSIGNALED(ended->status) ? WTERMSIG(ended->status) : 0;
      if (ranks_[rank.mapped()].is_being_ended && (signal == SIGTERM || signal == SIGKILL))
        continue;
      link_.send({Kind::exited, rank.mapped(), control::pack(ended->status)});
    }
    const bool will_start_more = commands_ ? !all_started_ : !ending_;
    if (!running_.empty() || will_start_more) return;
    if (!os::has_children()) return finish();
    if (!ending_ && !timer_.pending())
      timer_.start(kWaitForLeftovers, [this] { end(kFailureGrace); });
  }

  // Local ranks are stopped and continued by the terminal.
  void suspend(bool stop) {
    if (plan_.local) return;
    os::signal_descendants({stop ? SIGSTOP : SIGCONT});
    stop ? heartbeat_.stop() : heartbeat_.start(Milliseconds(plan_.silence_limit_ms));
  }

  void end(Milliseconds grace) {
    const auto deadline = std::chrono::steady_clock::now() + grace;
    if (ending_ && deadline >= kill_deadline_) return;
    kill_deadline_ = deadline;
    if (!std::exchange(ending_, true)) {
      for (const auto& [pid, rank] : running_) ranks_[rank].is_being_ended = os::is_alive(pid);
      for (auto& [rank, local] : ranks_) {
        local.mpi_process_is_being_ended =
            local.mpi_process == 0 || os::is_alive(local.mpi_process);
      }
      os::signal_descendants({SIGTERM, SIGCONT});
    }
    timer_.start(grace, [this] {
      os::kill_descendants();
      finish();
    });
    reap();
  }

  // minirun is gone or silent.
  void close_link_and_end() {
    link_.close();
    heartbeat_.stop();
    apply_output_window();
    if (done_) return loop_.stop();
    end(kFailureGrace);
  }

  void finish() {
    if (std::exchange(done_, true)) return;
    timer_.cancel();
    for (auto& [rank, local] : ranks_) {
      if (local.output) local.output->drain();
      if (local.error) local.error->drain();
    }
    while (const std::optional<trace::Recording> recording = trace_buffers_.take()) {
      link_.send({Kind::recording, recording->rank, control::pack(*recording)});
    }
    link_.send({Kind::done});
    link_.when_sent([this] { loop_.stop(); });
  }

  const pid_t rank_group_;
  EventLoop loop_;
  Signals signals_;
  Channel link_;
  Heartbeat heartbeat_{loop_, [this] { link_.send({Kind::heartbeat}); },
                       [this] { close_link_and_end(); }};
  HostPlan plan_;
  std::optional<AuthenticatedListener> listener_;
  std::optional<PmiDecoy> decoy_;
  std::optional<ForeignWatch> foreign_watch_;
  RankVariables rank_variables_;
  std::optional<RankCommands> commands_;
  unsigned long descriptor_limit_ = 0;  // the user's own, which ranks get
  std::map<Rank, LocalRank> ranks_;
  std::map<pid_t, Rank> running_;
  TraceBuffers trace_buffers_;
  std::optional<Sink> input_;
  std::size_t output_in_flight_ = 0;
  bool output_paused_ = false;
  Timer timer_{loop_};
  std::chrono::steady_clock::time_point kill_deadline_;
  bool all_started_ = false;
  bool ending_ = false;
  bool done_ = false;
};

// Forks the agent, waits for it, and kills whatever it has left. Returns its exit code.
int run_reaper(os::Descriptor in, os::Descriptor out, bool remote) {
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  ::dup2(os::open_null_device().get(), STDOUT_FILENO);
  os::set_process_name("minirun-reaper");
  os::adopt_orphans();
  const pid_t rank_group = ::getpgrp();
  const pid_t agent = os::checked(::fork(), "fork");
  if (agent == 0) {
    os::set_process_name(kAgentProcessName);
    os::adopt_orphans();
    if (remote) ::setpgid(0, 0);
    os::write_all(out.get(), AgentBanner::text());
    Agent(std::move(in), std::move(out), remote, rank_group).run();
    return 0;
  }
  if (!remote) ::setsid();
  in = {};
  out = {};
  int status = 0;
  ::waitpid(agent, &status, 0);
  os::kill_descendants();
  return os::exit_code_of(status);
}

}  // namespace

void adopt_environment(const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const auto [name, value] = cut(assignment, '=');
    ::setenv(std::string(name).c_str(), std::string(value).c_str(), 1);
  }
}

void serve_as_agent(os::Descriptor in, os::Descriptor out, bool remote) {
  try {
    ::_exit(run_reaper(std::move(in), std::move(out), remote));
  } catch (const std::exception& error) {
    os::write_all(STDERR_FILENO, fmt::format("minirun's agent: {}\n", error.what()));
    ::_exit(1);
  }
}

}  // namespace minimpi::launcher
