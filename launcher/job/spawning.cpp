#include "launcher/job/spawning.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "launcher/agent/agent.hpp"
#include "launcher/job/job.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/net/secret.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/descriptor_limit.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::launcher {
namespace {

// Above the numbers of the job's own ranks and hosts.
constexpr int kFirstChildWriter = 4 * kMaxRanks;

// Sets the variables that tell ranks where they may spawn, and to which family they belong.
void describe_universe(Options& options) {
  std::int64_t slots = options.hosts.empty() ? os::usable_cpus() : 0;
  for (const Host& host : options.hosts) slots += host.slots;
  const bool has_hosts =
      !options.hosts.empty() || std::ranges::any_of(options.programs, [](const auto& program) {
        return !program.hosts.empty();
      });
  options.variables.push_back(
      fmt::format("{}={}", control::kUniverseVariable, std::min<std::int64_t>(slots, kMaxRanks)));
  options.variables.push_back(fmt::format("{}={:d}", control::kHasHostsVariable, has_hosts));
  // Only a first minirun hears of all the jobs. A process that was started alone takes no part.
  const spawn::Order& order = options.order;
  options.variables.push_back(
      fmt::format("{}={}", control::kFamilyVariable,
                  order.options.empty() ? "" : std::to_string(digest_of(order.family))));
}

ProgramOptions options_of(const spawn::Program& program) {
  ProgramOptions options;
  options.arguments = program.arguments;
  options.count = program.count;
  options.directory = program.directory;
  options.variables = program.variables;
  if (!program.host_file.empty()) options.hosts = read_host_file(program.host_file);
  if (!program.hosts.empty()) options.hosts = parse_host_list(program.hosts);
  return options;
}

// A spawned job has the first job's options, but for those that concern only that job's ranks.
Options options_of(spawn::Order order) {
  const bool has_first_minirun = !order.options.empty();
  Options options =
      parse_options(has_first_minirun ? order.options : std::vector<std::string>{"program"})
          .value();
  if (!has_first_minirun) options.hosts.clear();
  options.programs.clear();
  for (const spawn::Program& program : order.request.programs) {
    options.programs.push_back(options_of(program));
    if (!program.ranks_per_host.empty()) {
      options.ranks_per_host = parse_count(program.ranks_per_host, "npernode");
    }
  }
  options.placement.binding = {};
  options.placement.pinned.clear();
  options.placement.excess = Placement::Excess::wraps;
  options.output.output_file.clear();
  options.output.error_file.clear();
  options.fabric.clear();
  options.devices.clear();
  options.warnings.clear();
  options.timeout_seconds = 0;
  options.trace_file.clear();
  for (const auto& [key, value] : order.settings)
    options.settings.set(key, value, "MPI_T_cvar_write");
  if (!options.settings.text("inject").empty()) options.settings.set("inject", "", "minirun");
  options.variables.push_back(fmt::format("{}={}", control::kParentVariable, order.request.port));
  order.request = {};
  options.order = std::move(order);
  describe_universe(options);
  return options;
}

}  // namespace

void prepare_for_spawning(Options& options, const std::vector<std::string>& words) {
  ::unsetenv(control::kParentVariable);  // in case a spawned rank has run this minirun
  options.order = {words, secret_to_text(random_secret())};
  describe_universe(options);
}

int run_spawned_job() {
  os::Descriptor link = os::duplicate(STDIN_FILENO);
  ::dup2(os::open_null_device().get(), STDIN_FILENO);
  const spawn::Order order = spawn::read_order(link.get());
  try {
    Options options = options_of(order);
    options.parent_link = link.get();
    return run_job(options, plan_job(options));
  } catch (const Error& error) {
    os::send_all(link.get(),
                 control::encode({Kind::done, 0, control::pack(1, std::string(error.what()))}));
    return 1;
  }
}

JobFamily::JobFamily(EventLoop& loop, const Options& options, Rank size, const JobStatus& status,
                     Console& console, Supervisor& supervisor, Handlers handlers)
    : loop_(loop),
      options_(options),
      size_(size),
      status_(status),
      console_(console),
      handlers_(std::move(handlers)),
      supervisor_(loop, supervisor, supervisor_handlers()),
      server_(loop, os::executable_path(), options.order, size,
              {.start = std::bind_front(&JobFamily::start_child, this),
               .failing = std::bind_front(&JobFamily::on_child_failing, this),
               .answered = std::bind_front(&FamilySupervisor::on_answer, &supervisor_),
               .ended = [this](int job, pid_t /*minirun*/) { on_child_ended(job); },
               .failed = std::bind_front(&JobFamily::on_child_failed, this),
               .changed = handlers_.child_ended}) {
  if (options.parent_link < 0) return;
  parent_.emplace(loop, os::duplicate(options.parent_link), os::Descriptor(),
                  Channel::Handlers{.message = std::bind_front(&JobFamily::on_parent_message, this),
                                    .closed = [this](const std::string&) {
                                      handlers_.end_job({1, ""}, kFailureGrace);
                                    }});
}

FamilySupervisor::Handlers JobFamily::supervisor_handlers() {
  FamilySupervisor::Handlers handlers{
      .send_to_child = std::bind_front(&spawn::SpawnServer::send, &server_),
      .send_to_parent = {},
      .end_job = [this](Failure failure) { handlers_.end_job(std::move(failure), kFailureGrace); }};
  if (options_.parent_link >= 0) {
    handlers.send_to_parent = [this](const Message& message) { parent_->send(message); };
  }
  return handlers;
}

bool JobFamily::on_message(std::size_t host, const Message& message) {
  if (message.kind == Kind::peer_died && control::unpack<Rank>(message.body) >= size_) {
    follows_a_death_ |= !is_failing_ && !options_.settings.flag("fault_tolerant");
    return true;
  }
  if (message.kind != Kind::request) return false;
  const auto [number, packed] = control::unpack<std::uint64_t, std::string>(message.body);
  const auto request = control::unpack<spawn::Request>(packed);
  // A job that starts now would miss the order to end.
  if (has_ordered_end_ && request.action == spawn::Request::Action::start) return true;
  server_.serve(
      request, [this, host, rank = message.rank, asked = number](const spawn::Answer& answer) {
        handlers_.send(host, {Kind::answer, rank, control::pack(asked, control::pack(answer))});
      });
  return true;
}

void JobFamily::on_broadcast(const Message& message) {
  if (message.kind == Kind::signal) server_.send_to_all(message);
  if (message.kind != Kind::end) return;
  on_failing();
  held_end_ = message;
  if (std::exchange(has_ordered_end_, true) || !follows_a_death_) return end_children();
  wait_for_child_.start(spawn::kWaitForFailingJob, [this] { end_children(); });
}

void JobFamily::end_children() {
  follows_a_death_ = false;
  if (held_end_) server_.send_to_all(*std::exchange(held_end_, std::nullopt));
}

void JobFamily::on_parent_message(const Message& message) {
  if (message.kind == Kind::signal) return handlers_.broadcast(message);
  if (message.kind == Kind::question) {
    return supervisor_.on_question(control::unpack<diagnosis::Question>(message.body));
  }
  follows_a_death_ = false;
  handlers_.end_job({1, ""}, Milliseconds(control::unpack<long>(message.body)));
}

os::Spawned JobFamily::start_child(int job, os::Command& command) {
  if (!descriptor_limit_) descriptor_limit_ = os::raise_descriptor_limit();
  command.descriptor_limit = descriptor_limit_;
  os::Ends pipes[] = {::isatty(STDOUT_FILENO) == 1 ? os::make_terminal_pipe() : os::make_pipe(),
                      os::make_pipe()};
  command.stdio = {command.stdio[0], pipes[0].far.get(), pipes[1].far.get()};
  os::Spawned spawned = os::spawn(command);
  if (spawned.pid == 0) return spawned;
  supervisor_.on_child_started(job);

  std::set<int> taken;
  for (const auto& entry : outputs_) taken.insert(entry.second.writer);
  Output& output = outputs_[job];
  for (output.writer = kFirstChildWriter; taken.contains(output.writer);) ++output.writer;
  for (const Console::Stream stream : {Console::Stream::output, Console::Stream::error}) {
    const auto index = static_cast<int>(stream);
    output.streams[index].emplace(loop_, std::move(pipes[index].near),
                                  std::bind_front(&JobFamily::show, this, job, stream));
  }
  return spawned;
}

// It reads no more until that has been written, so a slow reader holds the children up.
void JobFamily::show(int job, Console::Stream stream, std::string_view text) {
  const auto index = static_cast<int>(stream);
  Output& output = outputs_.at(job);
  console_.write(output.writer, stream,
                 !options_.output.tag.empty() ? fmt::format("[job {}] ", job) : "", text);
  if (text.empty()) return;
  output.streams[index]->pause();
  console_.when_written([this, job, index] {
    if (outputs_.contains(job)) outputs_.at(job).streams[index]->resume();
  });
}

void JobFamily::on_child_ended(int job) {
  for (std::optional<Source>& stream : outputs_.at(job).streams) stream->drain();
  outputs_.erase(job);
  supervisor_.on_child_ended(job);
}

void JobFamily::on_failing() {
  if (!std::exchange(is_failing_, true) && parent_)
    parent_->send({Kind::abort, 0, control::pack(follows_a_death_)});
}

void JobFamily::on_child_failing(int job) {
  if (!is_failing_ || follows_a_death_) first_to_fail_ = job;
  end_children();
  on_failing();
}

void JobFamily::on_child_failed(int job, const spawn::SpawnServer::Failure& failure) {
  const Failure own{failure.exit_code, failure.description, failure.follows_a_death};
  if (failure.is_late) {
    if (!late_failure_) late_failure_ = own;
    return;
  }
  if (!failure.follows_a_death) on_child_failing(job);
  if (first_to_fail_ == job) first_failure_ = own;
  // The others keep a grace that they have been given.
  if (!has_ordered_end_) handlers_.end_job(own, kFailureGrace);
}

std::optional<Failure> JobFamily::verdict() const {
  if (first_failure_) return first_failure_;
  std::optional<Failure> own = status_.verdict();
  return own ? own : late_failure_;
}

bool JobFamily::pass_verdict_to_parent() {
  if (!parent_) return false;
  Failure failure = verdict().value_or(Failure{0, ""});
  // Under --fault-tolerant, the parents' job outlives one whose ranks were all killed.
  if (!is_failing_ && failure.description.empty() && failure.exit_code > 128) failure.exit_code = 0;
  // What seemed to follow a death in another job has turned out to be its cause.
  if (is_failing_ && !failure.follows_a_death && !failure.description.empty()) {
    os::send_all(options_.parent_link, control::encode({Kind::abort, 0, control::pack(false)}));
  }
  os::send_all(
      options_.parent_link,
      control::encode({Kind::done, 0, control::pack(failure.exit_code, failure.description)}));
  return true;
}

}  // namespace minimpi::launcher
