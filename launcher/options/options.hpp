#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/placement/batch_systems.hpp"
#include "launcher/placement/policy.hpp"
#include "runtime/settings/settings.hpp"
#include "runtime/spawn/request.hpp"

namespace minimpi::launcher {

// One of the colon-separated parts of the command line.
struct ProgramOptions {
  std::vector<std::string> arguments;  // the program's name first
  int count = 0;                       // 0 if not given
  Hosts hosts;
  std::string directory;
  std::vector<std::string> variables;  // NAME=value
};

// In the patterns, %r stands for the rank, %R for it with leading zeros, and %h for its host.
struct OutputOptions {
  std::string tag;  // a pattern for the start of each line
  bool timestamps = false;
  bool merges_streams = false;   // standard error goes where standard output does
  std::string output_file;       // a pattern; empty for the console
  std::string error_file;        // the same
  bool also_to_console = false;  // what goes to a file
};

struct Options {
  std::vector<ProgramOptions> programs;
  Hosts hosts;                         // for programs that name none; empty for this host alone
  std::vector<std::string> variables;  // NAME=value, for all programs
  Settings settings;
  int ranks_per_host = 0;  // 0 if not given
  Placement placement;
  bool report_bindings = false;
  OutputOptions output;
  bool has_input = true;
  bool verbose = false;
  int timeout_seconds = 0;  // 0 for none
  bool profile = false;
  std::string trace_file;  // empty for none
  LauncherChoice launcher;
  std::string fabric;   // what has asked for a network other than TCP, if anything has
  std::string devices;  // the same, for network devices that tcp.interface cannot stand for
  std::vector<std::string> warnings;  // of variables that are not honoured
  // These come from spawning.cpp.
  spawn::Order order;    // what the jobs that this one spawns inherit
  int parent_link = -1;  // a socket, if this job is spawned
};

// Reads the command line, without minirun's own name, and the environment. Returns nothing after
// answering --help or --version. Throws Error for anything that it cannot accept.
std::optional<Options> parse_options(const std::vector<std::string>& words);

}  // namespace minimpi::launcher
