// Spawning a job. The root opens a port and has the launcher start the children, which connect to
// that port as their runtime starts.

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "api/c/dynamic/dynamic.hpp"
#include "api/c/entry.hpp"
#include "api/c/tools/before_start.hpp"
#include "dynamic/port.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::c {
namespace {

MPI_Comm parent_handle = MPI_COMM_NULL;

// The children may work in another folder, but their command means what it does to the root.
std::string locate_command(std::string_view command, const Info& hints) {
  const bool is_path = command.find('/') != command.npos;
  const std::string_view folders = is_path ? "." : value_of(hints, "path").value_or("");
  for (const std::string_view folder : split(folders, ":")) {
    const auto file = std::filesystem::absolute(std::filesystem::path(folder) / command);
    if (::access(file.c_str(), X_OK) == 0)
      return value_of(hints, "wdir") || !is_path ? file.native() : std::string(command);
  }
  return std::string(command);
}

spawn::Program to_program(const char* command, char* const* argv, int count, MPI_Info info) {
  const Info& hints = to_hints(info);
  const auto hint = [&](std::string_view key) {
    return std::string(value_of(hints, key).value_or(""));
  };
  if (count < 1) reject(MPI_ERR_ARG, "cannot spawn {} processes", count);
  spawn::Program program;
  program.count = count;
  program.arguments = {locate_command(to_text(command, "the command"), hints)};
  for (; argv != MPI_ARGV_NULL && *argv != nullptr; ++argv) program.arguments.emplace_back(*argv);
  program.directory = hint("wdir").empty() ? std::filesystem::current_path()
                                           : std::filesystem::absolute(hint("wdir"));
  for (const std::string_view line : split(value_of(hints, "env").value_or(""), "\n")) {
    if (line.find('=') == line.npos || line.starts_with('=')) {
      reject(MPI_ERR_INFO_VALUE, "'{}' in the key env is not NAME=value", line);
    }
    program.variables.emplace_back(line);
  }
  program.hosts = hint("host");
  if (!hint("hostfile").empty()) program.host_file = std::filesystem::absolute(hint("hostfile"));
  program.ranks_per_host = hint("npernode");
  return program;
}

// A port that only this host can reach is enough, unless a child may run on another.
dynamic::Port::Reach reach_for(const std::vector<spawn::Program>& programs) {
  const bool names_hosts = std::ranges::any_of(programs, [](const spawn::Program& each) {
    return !each.hosts.empty() || !each.host_file.empty();
  });
  return names_hosts || variable(control::kHasHostsVariable) == "1"
             ? dynamic::Port::Reach::any_host
             : dynamic::Port::Reach::this_host;
}

std::vector<spawn::WrittenSetting> written_settings() {
  std::vector<spawn::WrittenSetting> settings;
  for (const auto& [key, given] : written_cvars().given()) settings.push_back({key, given.value});
  return settings;
}

// The root's part in starting a job. Unless it is adopted, the job is ended along with this.
class StartingJob {
 public:
  explicit StartingJob(const std::vector<spawn::Program>& programs)
      : port_(*process.runtime, reach_for(programs)) {
    ask_launcher({spawn::Request::Action::start, port_.name(), {}, programs, written_settings()},
                 [interrupt = port_.interrupter()](const spawn::Answer& answer) {
                   if (!answer.problem.empty()) interrupt("cannot spawn: " + answer.problem);
                 });
  }

  dynamic::Swap accept(const Communicator& parents) { return port_.accept(parents); }
  void conclude(spawn::Request::Action action) const {
    ask_launcher({action, port_.name()}, [](const spawn::Answer&) {});
  }

 private:
  dynamic::Port port_;
};

// Only the root calls `describe`, since only its arguments count.
Ref<Comm> spawn_job(MPI_Comm comm, int root, int* errcodes,
                    const std::function<std::vector<spawn::Program>()>& describe) {
  Comm& parents = to_intracomm(comm);
  const Rank leader = to_root(root, parents);
  std::vector<spawn::Program> programs;
  std::int64_t children = 0;
  do_at_root(parents, leader, [&] {
    programs = describe();
    for (const spawn::Program& program : programs) children += program.count;
    if (children > spawn::kMostChildren) {
      reject(MPI_ERR_SPAWN, "a job has at most {} ranks", spawn::kMostChildren);
    }
  });
  children = control::unpack<std::int64_t>(
      dynamic::broadcast_text(parents.team, leader, control::pack(children)));
  const auto set_codes = [&](int code) {
    if (errcodes != MPI_ERRCODES_IGNORE) std::fill_n(errcodes, children, code);
  };
  std::optional<StartingJob> job;
  try {
    Ref<Comm> result = meet_failing_as(MPI_ERR_SPAWN, parents, leader,
                                       [&] { return job.emplace(programs).accept(parents.peers); });
    if (job) job->conclude(spawn::Request::Action::adopt);
    set_codes(MPI_SUCCESS);
    return result;
  } catch (const std::exception&) {
    if (job) job->conclude(spawn::Request::Action::abandon);
    set_codes(MPI_ERR_SPAWN);
    throw;
  }
}

std::vector<spawn::Program> to_programs(int count, char** commands, char*** argvs,
                                        const int* counts, const MPI_Info* infos) {
  if (count < 1) reject(MPI_ERR_ARG, "cannot spawn {} programs", count);
  std::vector<spawn::Program> programs;
  for (int i = 0; i < count; ++i) {
    programs.push_back(to_program(
        to_span(commands, count, "commands")[i], argvs == MPI_ARGVS_NULL ? MPI_ARGV_NULL : argvs[i],
        to_span(counts, count, "maxprocs")[i], to_span(infos, count, "infos")[i]));
  }
  return programs;
}

}  // namespace

void connect_to_parents() {
  Runtime& runtime = *process.runtime;
  const std::string port = runtime.bootstrap().launcher().parent_port();
  if (port.empty()) return;
  Comm children(runtime.world().view(meeting_context("minimpi: parents")));
  const Ref<Comm> parents = meet_group(
      children, 0, [&] { return dynamic::call_port(runtime, children.peers, port, kNever); });
  parents->name = "MPI_COMM_PARENT";
  parent_handle = publish(parents);
}

MINIMPI_ENTRY(MPI_Comm_get_parent, (MPI_Comm * parent), kNoComm,
              out(parent) = find_comm(parent_handle) != nullptr ? parent_handle : MPI_COMM_NULL)
MINIMPI_ENTRY(MPI_Comm_spawn,
              (const char* command, char* argv[], int maxprocs, MPI_Info info, int root,
               MPI_Comm comm, MPI_Comm* intercomm, int errcodes[]),
              comm, produce(intercomm, [&] {
                return spawn_job(comm, root, errcodes, [&] {
                  return std::vector{to_program(command, argv, maxprocs, info)};
                });
              }))
MINIMPI_ENTRY(MPI_Comm_spawn_multiple,
              (int count, char* commands[], char** argv[], const int maxprocs[],
               const MPI_Info info[], int root, MPI_Comm comm, MPI_Comm* intercomm, int errcodes[]),
              comm, produce(intercomm, [&] {
                return spawn_job(comm, root, errcodes, [&] {
                  return to_programs(count, commands, argv, maxprocs, info);
                });
              }))

}  // namespace minimpi::c
