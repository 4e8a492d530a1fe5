#pragma once

// Starting, finding and ending processes.

#include <sys/types.h>

#include <array>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "runtime/os/descriptor.hpp"

namespace minimpi::os {

// Variables as NAME=value.
class Environment {
 public:
  static Environment inherited();
  // What it began its program with. Empty if it is gone, or another user's.
  static Environment of_process(pid_t pid);

  void set(std::string_view name, std::string_view value);
  void set(std::string_view assignment);
  void unset(std::string_view name);
  std::string_view get(std::string_view name) const;
  const std::vector<std::string>& assignments() const { return assignments_; }

 private:
  std::vector<std::string> assignments_;
};

struct Command {
  std::vector<std::string> arguments;  // the first is looked for in the environment's PATH
  Environment environment;
  std::string directory = {};            // empty for the caller's
  std::array<int, 3> stdio = {0, 1, 2};  // what becomes its standard input, output and error
  pid_t group = 0;                       // the process group to join; 0 for a new one
  std::vector<int> cpus = {};            // empty for the caller's
  std::optional<unsigned long> descriptor_limit = {};
};

struct Spawned {
  pid_t pid = 0;
  int error = 0;  // an errno if it could not start, and then `problem` names the step
  std::string problem = {};
};

// The child starts with no signal blocked, and is killed when the calling thread ends.
Spawned spawn(const Command& command);

struct Exit {
  pid_t pid;
  int status;  // as from waitpid
};

// As a shell has it: 128 and the number, for a signal.
int exit_code_of(int wait_status);
// Collects one child that has ended, without waiting.
std::optional<Exit> reap();
bool has_children();
// False from the moment that a process begins to exit, which is before it closes its sockets.
bool is_alive(pid_t pid);
// These three return 0 or nothing for a process that is gone.
pid_t parent_of(pid_t pid);
std::vector<pid_t> children_of(pid_t pid);
std::string process_name(pid_t pid);

// From now on orphaned descendants become this process's children, so none can slip away.
void adopt_orphans();
void signal_descendants(std::initializer_list<int> signals);
// Returns once none is left that this process may kill.
void kill_descendants();

void set_process_name(const char* name);
std::string executable_path();

// Blocks these signals, in later threads too, and returns a descriptor that delivers them.
Descriptor catch_signals(const std::vector<int>& signals);
std::optional<int> next_signal(int descriptor);
// "SIGKILL"
std::string signal_name(int signal);

}  // namespace minimpi::os
