#include "runtime/os/process.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "runtime/error.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::os {
namespace {

auto assigns(std::string_view name) {
  return [name](std::string_view assignment) {
    return assignment.starts_with(name) && assignment.substr(name.size()).starts_with('=');
  };
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Like other MPI launchers, this looks in the working directory last. Empty if nothing is found.
std::string find_program(const Command& command) {
  const std::string& name = command.arguments.front();
  if (name.find('/') != std::string::npos) return name;
  const std::string_view path = command.environment.get("PATH");
  std::vector<std::string_view> folders = split(path.empty() ? "/usr/bin:/bin" : path, ":");
  folders.emplace_back(".");
  for (const std::string_view folder : folders) {
    std::string program = fmt::format("{}/{}", folder, name);
    const std::string seen_from_here = std::filesystem::path(command.directory) / program;
    struct stat file {};
    if (::stat(seen_from_here.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
        ::access(seen_from_here.c_str(), X_OK) == 0) {
      return program;
    }
  }
  return {};
}

enum class SpawnStep { enter, bind, run };

struct SpawnFailure {
  SpawnStep step;
  int error;
};

// Everything that the child needs, made beforehand because it must not allocate.
struct PreparedSpawn {
  const Command& command;
  std::string program = find_program(command);
  std::vector<char*> arguments = c_strings(command.arguments);
  std::vector<char*> environment = c_strings(command.environment.assignments());
  pid_t parent = ::getpid();
  cpu_set_t cpus{};
};

// Returns only on failure.
SpawnStep become(const PreparedSpawn& prepared) {
  const Command& command = prepared.command;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != prepared.parent) ::_exit(1);
  ::setpgid(0, command.group);
  for (int target = 0; target < 3; ++target) ::dup2(command.stdio[target], target);
  if (!command.directory.empty() && ::chdir(command.directory.c_str()) != 0)
    return SpawnStep::enter;
  if (!command.cpus.empty() && ::sched_setaffinity(0, sizeof prepared.cpus, &prepared.cpus) != 0) {
    return SpawnStep::bind;
  }
  if (rlimit limit{}; command.descriptor_limit && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = *command.descriptor_limit;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  // Unlike execve, this also runs a script that has no #! line.
  ::execvpe(prepared.program.c_str(), prepared.arguments.data(), prepared.environment.data());
  return SpawnStep::run;
}

// posix_spawn can set neither the parent-death signal nor the CPUs, and fork copies page tables.
[[gnu::noinline]] pid_t start_child(const PreparedSpawn& prepared, int failures) {
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t pid = ::vfork();
  if (pid == 0) {
    const SpawnFailure failure{become(prepared), errno};
    ::_exit(::write(failures, &failure, sizeof failure) < 0 ? 1 : 0);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  return pid;
}

// A field of /proc/PID/stat, counted from the state. Nothing if the process is gone.
std::optional<int> status_field(pid_t pid, std::size_t index) {
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status, '\0');
  // "pid (name) state parent ...", where the name may hold anything.
  const auto words = split(std::string_view(status).substr(status.rfind(')') + 1), " ");
  return words.size() > index ? parse_integer(words[index]) : std::nullopt;
}

// The system says "No such file" of a script that is there, if the program in its #! line is not.
std::string why_not_run(const std::string& path, int error) {
  std::array<char, 256> start{};
  std::ifstream file(path);
  const bool exists = file.is_open();
  file.get(start.data(), start.size());
  const std::string_view line = start.data();
  if (error != ENOENT || !exists) return std::strerror(error);
  if (!line.starts_with("#!"))
    return "the dynamic loader that it was built for is not on this host";
  if (line.ends_with('\r'))
    return "its #! line ends in a carriage return; convert it with dos2unix";
  return fmt::format("the interpreter in its line '{}' does not exist", line);
}

// Parents before their children.
std::vector<pid_t> descendants() {
  if (!has_children()) return {};
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (const auto pid = parse_integer(entry.path().filename().native())) {
      children.emplace(parent_of(*pid), *pid);
    }
  }
  std::vector<pid_t> found = {::getpid()};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (const auto child = children.extract(found[next])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

}  // namespace

Environment Environment::inherited() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry)
    environment.assignments_.emplace_back(*entry);
  return environment;
}

Environment Environment::of_process(pid_t pid) {
  Environment environment;
  std::ifstream file(fmt::format("/proc/{}/environ", pid));
  for (std::string assignment; std::getline(file, assignment, '\0');) {
    environment.assignments_.push_back(assignment);
  }
  return environment;
}

void Environment::set(std::string_view name, std::string_view value) {
  unset(name);
  assignments_.push_back(fmt::format("{}={}", name, value));
}

void Environment::set(std::string_view assignment) {
  const auto [name, value] = cut(assignment, '=');
  set(name, value);
}

void Environment::unset(std::string_view name) { std::erase_if(assignments_, assigns(name)); }

std::string_view Environment::get(std::string_view name) const {
  const auto found = std::ranges::find_if(assignments_, assigns(name));
  return found != assignments_.end() ? cut(*found, '=').second : "";
}

Spawned spawn(const Command& command) {
  PreparedSpawn prepared{command};
  for (const int cpu : command.cpus) CPU_SET(cpu, &prepared.cpus);
  Ends failures = make_pipe();
  const pid_t pid = start_child(prepared, failures.far.get());
  SpawnFailure failure{SpawnStep::run, errno};
  if (pid > 0) {
    failures.far = {};
    if (::read(failures.near.get(), &failure, sizeof failure) <= 0) return {pid};
    ::waitpid(pid, nullptr, 0);
  }
  const std::string step = failure.step == SpawnStep::enter  ? "enter " + command.directory
                           : failure.step == SpawnStep::bind ? "bind to its CPUs"
                                                             : "run " + command.arguments.front();
  const std::string cause =
      failure.step == SpawnStep::run && !prepared.program.empty()
          ? why_not_run(std::filesystem::path(command.directory) / prepared.program, failure.error)
          : std::strerror(failure.error);
  return {0, failure.error, fmt::format("cannot {}: {}", step, cause)};
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::optional<Exit> reap() {
  Exit ended{};
  ended.pid = ::waitpid(-1, &ended.status, WNOHANG);
  return ended.pid > 0 ? std::optional(ended) : std::nullopt;
}

bool has_children() {
  siginfo_t info{};
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool is_alive(pid_t pid) {
  constexpr std::size_t kFlagsField = 6;
  constexpr int kExiting = 4;  // the kernel's PF_EXITING
  return (status_field(pid, kFlagsField).value_or(kExiting) & kExiting) == 0;
}

pid_t parent_of(pid_t pid) { return status_field(pid, 1).value_or(0); }

std::vector<pid_t> children_of(pid_t pid) {
  std::vector<pid_t> children;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", pid), gone);
       thread != std::filesystem::directory_iterator(); thread.increment(gone)) {
    std::ifstream list(thread->path() / "children");
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

std::string process_name(pid_t pid) {
  std::string name;
  std::getline(std::ifstream(fmt::format("/proc/{}/comm", pid)), name);
  return name;
}

void adopt_orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

void signal_descendants(std::initializer_list<int> signals) {
  for (const pid_t pid : descendants()) {
    for (const int signal : signals) ::kill(pid, signal);
  }
}

void kill_descendants() {
  // One may fork between the search and the signal, so search until nothing is found.
  for (bool killed = true; killed;) {
    while (reap()) {
    }
    killed = false;
    for (const pid_t pid : descendants()) {
      if (::kill(pid, SIGKILL) == 0 && parent_of(pid) == ::getpid()) killed = true;
    }
    if (killed) ::usleep(1000);
  }
}

void set_process_name(const char* name) { ::prctl(PR_SET_NAME, name); }

std::string executable_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

Descriptor catch_signals(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Descriptor(checked(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "catch signals"));
}

std::optional<int> next_signal(int descriptor) {
  signalfd_siginfo info{};
  if (::read(descriptor, &info, sizeof info) <= 0) return std::nullopt;
  return info.ssi_signo;
}

std::string signal_name(int signal) {
  // Linux's numbers from 1 on, which are the same on x86-64 and AArch64.
  const std::vector<std::string_view> names = split(
      "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP "
      "TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH POLL PWR SYS",
      " ");
  if (signal < 1 || std::cmp_greater(signal, names.size())) return fmt::format("signal {}", signal);
  return fmt::format("SIG{}", names[signal - 1]);
}

}  // namespace minimpi::os
