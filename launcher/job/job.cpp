#include "launcher/job/job.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "launcher/agent/agent.hpp"
#include "launcher/diagnosis/stacks.hpp"
#include "launcher/diagnosis/supervisor.hpp"
#include "launcher/diagnosis/trace_collector.hpp"
#include "launcher/job/job_status.hpp"
#include "launcher/job/peer_directory.hpp"
#include "launcher/job/spawning.hpp"
#include "launcher/job/user_signals.hpp"
#include "launcher/links/agent_tree.hpp"
#include "launcher/output/console.hpp"
#include "launcher/output/rank_output.hpp"
#include "launcher/output/text.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/net/secret.hpp"
#include "runtime/net/signals.hpp"
#include "runtime/observe/log.hpp"
#include "runtime/os/call_site.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/descriptor_limit.hpp"
#include "runtime/pretend/setup.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::launcher {
namespace {

using control::pack;
using control::unpack;

// After a failure the other ranks run on for a moment. One may be about to print the reason, and
// the news that came first may be only a consequence.
constexpr Milliseconds kWaitForCause{250};
// How long a job that has timed out waits for its output's reader.
constexpr Milliseconds kOutputWaitAfterTimeout{2000};
constexpr int kTimeoutExitCode = 124;

std::vector<std::string> rank_names(const JobPlan& plan) {
  std::vector<std::string> names;
  for (Rank rank = 0; rank < plan.size(); ++rank) {
    const HostPlan& host = plan.hosts[plan.host_of[rank]];
    const bool one_host = host.local && plan.hosts.size() == 1;
    names.push_back(fmt::format("rank {}{}", rank, one_host ? "" : " on " + host.name));
  }
  return names;
}

Milliseconds grace_period(const Options& options) {
  constexpr std::uint64_t kDay = 86400;
  return std::chrono::seconds(std::min(options.settings.integer("launch.grace"), kDay));
}

Supervisor::Deadlocks deadlocks_to_detect(const Options& options, Rank size) {
  using enum Supervisor::Deadlocks;
  if (!options.settings.flag("deadlock.detect")) return ignored;
  // Any rank may end the others' waits: by revoking, or by letting virtual time pass.
  const bool any_may_help = options.settings.flag("fault_tolerant") ||
                            pretend::Setup::from(options.settings, size).has_value();
  return any_may_help ? of_all_ranks : of_any_ranks;
}

void warn_of_ignored_options(const Options& options, const JobPlan& plan) {
  for (const std::string& each : options.warnings)
    fmt::print(stderr, "minirun: warning: {}\n", each);
  if (plan.hosts.size() == 1) return;
  if (!options.fabric.empty()) {
    fmt::print(stderr, "minirun: hosts talk TCP in spite of {}; tcp.interface names the network\n",
               options.fabric);
  } else if (!options.devices.empty() && options.settings.text("tcp.interface").empty()) {
    fmt::print(stderr,
               "minirun: warning: {} does not choose minimpi's network; set tcp.interface\n",
               options.devices);
  }
}

// minirun's event loop: it starts an agent on each host, passes on the ranks' output, and decides
// when and how the job ends.
class Job {
 public:
  Job(const Options& options, JobPlan plan, std::optional<AgentProcess> local_agent)
      : options_(options), plan_(std::move(plan)), hosts_(plan_.hosts.size()) {
    if (!options.trace_file.empty() || options.profile) {
      tracer_.emplace(loop_, options.trace_file, options.profile, plan_,
                      std::bind_front(&AgentTree::send, &agents_));
      const std::string& network = options.settings.text("network");
      if (!network.empty()) tracer_->use_virtual_time(network);
    }
    if (options.settings.flag("fault_tolerant")) {
      status_.outlive_ranks(std::bind_front(&Job::on_death, this));
    }
    if (options.verbose) log_ = Log::to_stderr("minirun", "info");
    std::vector<Route> routes;
    for (std::size_t host = 0; host < hosts_.size(); ++host) {
      const HostPlan& each = plan_.hosts[host];
      log_.write(
          LogLevel::info, "starting {} on {}{}", describe_ranks(each.ranks()), each.name,
          each.local || each.route.command.empty() ? "" : " through " + each.route.command.front());
      each.local ? agents_.adopt(host, std::move(*local_agent)) : routes.push_back(each.route);
    }
    agents_.start(routes);
    if (options.timeout_seconds > 0) {
      timeout_.start(std::chrono::seconds(options.timeout_seconds), [this] { on_timeout(); });
    }
  }

  int run() {
    // The local agent may have died before signals were caught.
    agents_.reap();
    loop_.run();
    return exit_code();
  }

 private:
  struct HostState {
    bool said_hello = false;
    bool launched = false;
    std::string login_output;  // held back while there may be a second attempt
  };

  int exit_code() const { return family_.verdict().value_or(Failure{0, ""}).exit_code; }

  void broadcast(const Message& message) {
    family_.on_broadcast(message);
    agents_.broadcast(message);
  }

  void on_message(std::size_t host, const Message& message) {
    if (message.kind == Kind::hello) return on_hello(host, message.body);
    if (message.kind == Kind::login_output) return on_login_output(host, message.body);
    if (message.kind == Kind::host_ended) return on_host_ended(host, message.body);
    const Rank rank = checked_rank(message.rank);
    if (message.kind == Kind::peer_died && unpack<Rank>(message.body) >= plan_.size()) {
      status_.lost_peer_of_other_job(rank);
    }
    if (directory_.on_message(host, message) || family_.on_message(host, message)) return;
    if (supervisor_.on_message(message) || (tracer_ && tracer_->on_message(host, message))) return;
    switch (message.kind) {
      case Kind::standard_output:
      case Kind::standard_error:
        return on_output(host, message);
      case Kind::input_taken:
        if (input_) input_->request();
        return;
      case Kind::card: {
        auto [round, card] = unpack<Round, std::string>(message.body);
        if (auto cards = status_.add_card(rank, std::move(card))) {
          directory_.on_cards(round, std::move(*cards));
        }
        break;
      }
      case Kind::withdraw:
        status_.withdrew(rank);
        break;
      case Kind::peer_died:
        status_.lost_peer(rank, checked_rank(unpack<Rank>(message.body)));
        break;
      case Kind::unreachable: {
        const auto [peer, cause] = unpack<Rank, std::string>(message.body);
        status_.could_not_reach(checked_rank(peer), cause);
        break;
      }
      case Kind::abort: {
        const auto [code, reason] = unpack<int, std::string>(message.body);
        status_.aborted(rank, code, reason);
        break;
      }
      case Kind::signalled:
        on_signalled(rank, to_signal_report(message.body));
        break;
      case Kind::finish:
        status_.finished(rank);
        break;
      case Kind::may_exit:
        status_.allow_exit(rank, control::unpack<bool>(message.body));
        break;
      case Kind::terminated:
        return end({128 + SIGTERM, "ended by SIGTERM on host " + plan_.hosts[host].name}, grace_);
      case Kind::disconnected:
        signals_.drain();
        status_.disconnected(rank);
        break;
      case Kind::exited:
        // Ctrl-C, like any signal to the whole group, may be what has killed this rank.
        signals_.drain();
        status_.exited(rank, unpack<int>(message.body));
        break;
      default:
        fail(Fault::protocol, "control message {} is out of place",
             static_cast<unsigned>(message.kind));
    }
    if (status_.must_end() && !ending_ && !wait_for_cause_.pending()) {
      family_.on_failing();
      wait_for_cause_.start(kWaitForCause, [this] { end_ranks(kFailureGrace); });
    }
  }

  void on_signalled(Rank rank, const diagnosis::SignalReport& report) {
    if (report.signal == SIGINT) return supervisor_.on_interrupted(rank, report.stack);
    // When all ranks crash, only one is named, and it is among the first.
    constexpr int kMostStacks = 4;
    if (ending_ || stacks_described_++ >= kMostStacks) return;
    status_.crashed(rank, describe_stack(report.stack));
  }

  // Ranks that have no connection to the dead one would not find out by themselves.
  void on_death(Rank rank, const std::string& description) {
    supervisor_.on_death();
    if (tracer_) tracer_->on_death(rank);
    broadcast({Kind::death, control::kEveryRank, pack(rank)});
    if (description.empty() || options_.settings.text("log.level") == "off") return;
    const std::size_t stack = std::min(description.find('\n'), description.size());
    console_.write(plan_.size() + static_cast<int>(hosts_.size()), Console::Stream::error, "",
                   fmt::format("minirun: {}{}; the others go on{}\n",
                               options_.parent_link >= 0 ? "in a spawned job, " : "",
                               description.substr(0, stack), description.substr(stack)));
  }

  Rank checked_rank(Rank rank) const {
    if (rank < 0 || rank >= plan_.size()) fail(Fault::protocol, "the job has no rank {}", rank);
    return rank;
  }

  void on_hello(std::size_t host, std::string_view body) {
    hosts_[host].said_hello = true;
    if (!hosts_[host].login_output.empty()) on_login_output(host, {});
    if (!plan_.hosts[host].local) {
      const auto [ours, theirs] = unpack<std::string, std::string>(body);
      plan_.hosts[host].address = theirs;
      if (!own_address_) own_address_ = ours;
    }
    if (ending_) return;
    // No rank starts until a remote agent has told by which address its host reaches this one.
    awaiting_launch_.push_back(host);
    if (hosts_.size() > 1 && !own_address_) return;
    for (const std::size_t each : std::exchange(awaiting_launch_, {})) launch(each);
  }

  // The console keeps writers apart by number: first the ranks, then each host's ssh, then minirun.
  void on_login_output(std::size_t host, std::string_view text) {
    constexpr std::size_t kMostHeld = 1 << 12;
    std::string& held = hosts_[host].login_output;
    held += text;
    if (may_retry(host) && held.size() < kMostHeld) return;
    const int source = plan_.size() + static_cast<int>(host);
    console_.write(source, Console::Stream::error, "", std::exchange(held, {}));
  }

  // Hosts may accept logins from this one only. So where a relay has failed, minirun tries itself.
  bool may_retry(std::size_t host) const {
    return !hosts_[host].said_hello && !agents_.is_direct(host) && !ending_;
  }

  void launch(std::size_t host) {
    HostPlan& plan = plan_.hosts[host];
    if (plan.local) plan.address = own_address_.value_or("");
    plan.secret = secret_;
    plan.output_is_terminal = ::isatty(STDOUT_FILENO) == 1 && options_.output.output_file.empty();
    plan.silence_limit_ms = tree_rules_.silence_limit_ms;
    plan.grace_ms = grace_.count();
    if (tracer_) plan.trace_capacity = trace_capacity(options_.settings, plan_.size());
    agents_.send(host, {Kind::launch, control::kEveryRank, pack(plan)});
    hosts_[host].launched = true;
    if (tracer_) tracer_->on_launched(host);
    if (!plan.local && plan_.host_of.front() == host) {
      input_.emplace(loop_, [this, host](std::string piece) {
        agents_.send(host, {Kind::input, 0, std::move(piece)});
      });
    }
  }

  void on_output(std::size_t host, const Message& message) {
    const auto stream =
        message.kind == Kind::standard_output ? Console::Stream::output : Console::Stream::error;
    output_.write(message.rank, stream, message.body);
    if (message.body.empty()) return;
    console_.when_written([this, host, bytes = message.body.size()] {
      agents_.send(host, {Kind::output_taken, control::kEveryRank, pack(bytes)});
    });
  }

  void on_write_error(int error) {
    // As with any program in a pipeline, a reader that has had enough is worth no message.
    end(error == EPIPE
            ? Failure{128 + SIGPIPE, ""}
            : Failure{1, fmt::format("cannot write the output: {}", std::strerror(error))});
  }

  bool explain_interrupt(const Failure& failure) {
    if (ending_ || status_.failed() || hosts_ended_ == hosts_.size()) return false;
    interrupted_ = true;
    status_.interrupt();
    supervisor_.on_interrupt(failure);
    return true;
  }

  void on_timeout() {
    timed_out_ = true;
    const std::string text = fmt::format("timed out after {} s", options_.timeout_seconds);
    if (hosts_ended_ < hosts_.size()) return supervisor_.explain_and_end({kTimeoutExitCode, text});
    if (family_.has_running_children()) return end({kTimeoutExitCode, text});
    // The ranks are done. Unless the output is taken after all, losing it fails the job.
    output_wait_.start(kOutputWaitAfterTimeout, [this, text] {
      status_.record({kTimeoutExitCode, text + ", because nothing reads the output"});
      exit_now();
    });
  }

  // Drops the output that has not been written yet.
  [[noreturn]] void exit_now() { Console::exit_with_message(exit_code(), verdict_text()); }

  void end(Failure failure, Milliseconds grace = kFailureGrace) {
    status_.record(std::move(failure));
    end_ranks(grace);
  }

  void end_ranks(Milliseconds grace) {
    status_.close();
    supervisor_.stop();
    wait_for_cause_.cancel();
    broadcast({Kind::end, control::kEveryRank, pack(grace.count())});
    ending_ = true;
  }

  void on_host_ended(std::size_t host, std::string_view body) {
    const auto [problem, fell_silent] = unpack<std::string, bool>(body);
    if (may_retry(host) && !fell_silent) {
      log_.write(LogLevel::info, "starting host {} directly, since a relay could not: {}",
                 plan_.hosts[host].name, problem);
      hosts_[host].login_output.clear();
      return agents_.start({&plan_.hosts[host].route, 1});
    }
    directory_.on_host_ended(host);
    if (!problem.empty()) {
      const HostPlan& plan = plan_.hosts[host];
      const char* const what = hosts_[host].launched ? "lost" : "cannot start on";
      status_.lost_host({1, fmt::format("{} host {} ({}): {}", what, plan.name,
                                        describe_ranks(plan.ranks()), printable(problem))});
      // The other hosts' ranks keep a grace that they have been given.
      if (!ending_) end_ranks(kFailureGrace);
    }
    if (++hosts_ended_ == hosts_.size()) {
      supervisor_.end_with_explanations();
      supervisor_.stop();
    }
    conclude_if_all_ended();
  }

  void conclude_if_all_ended() {
    if (hosts_ended_ < hosts_.size() || family_.has_running_children()) return;
    if (const std::optional<Failure> mistake = supervisor_.verdict();
        mistake && !status_.failed()) {
      status_.record(*mistake);
    }
    if (tracer_ && !tracer_->write(status_.verdict().value_or(Failure{0, ""}).description)) {
      status_.record({1, "could not write the trace"});
    }
    output_.flush();
    std::string warnings = supervisor_.warnings();
    const std::string_view advice = os::advice_on_places(warnings);
    if (!advice.empty()) warnings.insert(warnings.size() - 1, advice);
    if (options_.settings.text("log.level") != "off") say(warnings);
    if (tracer_ && options_.profile) {
      say((options_.parent_link >= 0 ? "minirun: a spawned job has ended\n" : "") +
          tracer_->profile());
    }
    console_.when_written([this] { report(); });
    if (timed_out_) on_timeout();
  }

  std::string verdict_text() const {
    const std::optional<Failure> failure = family_.verdict();
    if (!failure || failure->description.empty()) return {};
    return fmt::format("minirun: {}{}\n", printable_lines(failure->description),
                       os::advice_on_places(failure->description));
  }

  // The verdict comes after all output, where it is seen.
  void report() {
    if (const std::string text = verdict_text(); !family_.pass_verdict_to_parent()) say(text);
    console_.when_written([this] { loop_.stop(); });
  }

  // Writes minirun's own lines to the standard error.
  void say(const std::string& text) {
    if (text.empty()) return;
    console_.write(plan_.size() + static_cast<int>(hosts_.size()), Console::Stream::error, "",
                   text);
    console_.flush();
  }

  const Options& options_;
  JobPlan plan_;
  const AgentTree::Rules tree_rules_ = tree_rules(options_);
  const Milliseconds grace_ = grace_period(options_);
  const std::string secret_ = secret_to_text(random_secret());
  Log log_;
  JobStatus status_{rank_names(plan_)};
  EventLoop loop_;
  UserSignals signals_{loop_,
                       !std::ranges::all_of(plan_.hosts, &HostPlan::local),
                       grace_,
                       {.broadcast = std::bind_front(&Job::broadcast, this),
                        .end_job = std::bind_front(&Job::end, this),
                        .explain_and_end = std::bind_front(&Job::explain_interrupt, this),
                        .exit_now = [this] { exit_now(); }}};
  // Separate, because on_message() drains signals_, and must not reap the agent that it is reading.
  Signals children_{loop_, {SIGCHLD}, [this](int) { agents_.reap(); }};
  Console console_{loop_, std::bind_front(&Job::on_write_error, this)};
  RankOutput output_{options_.output, plan_, console_};
  std::vector<HostState> hosts_;  // by host
  std::vector<std::size_t> awaiting_launch_;
  AgentTree agents_{loop_, tree_rules_, std::bind_front(&Job::on_message, this)};
  PeerDirectory directory_{plan_.host_of, plan_.hosts.size(),
                           std::bind_front(&AgentTree::send, &agents_)};
  Supervisor supervisor_{
      loop_,
      rank_names(plan_),
      deadlocks_to_detect(options_, plan_.size()),
      {.broadcast = std::bind_front(&Job::broadcast, this), .end_job = [this](Failure failure) {
         end(std::move(failure), timed_out_ || interrupted_ ? grace_ : kFailureGrace);
       }}};
  JobFamily family_{loop_,
                    options_,
                    plan_.size(),
                    status_,
                    console_,
                    supervisor_,
                    {.send = std::bind_front(&AgentTree::send, &agents_),
                     .broadcast = std::bind_front(&Job::broadcast, this),
                     .end_job = std::bind_front(&Job::end, this),
                     .child_ended = [this] { conclude_if_all_ended(); }}};
  std::optional<TraceCollector> tracer_;
  std::optional<InputReader> input_;
  std::optional<std::string> own_address_;
  Timer timeout_{loop_};
  Timer wait_for_cause_{loop_};
  Timer output_wait_{loop_};
  int stacks_described_ = 0;
  bool timed_out_ = false;
  bool interrupted_ = false;
  bool ending_ = false;
  std::size_t hosts_ended_ = 0;
};

}  // namespace

int run_job(const Options& options, JobPlan plan) {
  warn_of_ignored_options(options, plan);
  if (!options.has_input) ::dup2(os::open_null_device().get(), STDIN_FILENO);
  // With 2>&1, the console keeps the two streams' lines apart.
  if (options.output.merges_streams) ::dup2(STDOUT_FILENO, STDERR_FILENO);
  std::optional<AgentProcess> local_agent;
  if (std::ranges::any_of(plan.hosts, &HostPlan::local)) local_agent = start_local_agent();
  if (plan.hosts.size() > 1) {
    constexpr std::size_t kOwnDescriptors = 16;  // and each branch takes a socket and a pipe
    os::require_descriptors(
        2 * std::min(plan.hosts.size(), tree_rules(options).fanout) + kOwnDescriptors,
        fmt::format("{} hosts", plan.hosts.size()));
    os::raise_descriptor_limit();
  }
  return Job(options, std::move(plan), std::move(local_agent)).run();
}

}  // namespace minimpi::launcher
