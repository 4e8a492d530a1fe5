#pragma once

// What a rank asks of its launcher in order to spawn jobs and to publish the names of ports.

#include <functional>
#include <string>
#include <tuple>
#include <vector>

namespace minimpi::spawn {

// One of the programs of a job that is to be spawned.
struct Program {
  static auto fields(auto& self) {
    return std::tie(self.arguments, self.count, self.directory, self.variables, self.hosts,
                    self.host_file, self.ranks_per_host);
  }

  std::vector<std::string> arguments;  // the program's name first
  int count = 0;
  std::string directory;
  std::vector<std::string> variables;  // NAME=value
  // As minirun's options have them; empty if not given.
  std::string hosts;
  std::string host_file;
  std::string ranks_per_host;
};

// A setting that a program has written through MPI_T. All jobs that descend from it get it too.
struct WrittenSetting {
  static auto fields(auto& self) { return std::tie(self.key, self.value); }

  std::string key;
  std::string value;
};

struct Request {
  enum class Action {
    start,    // a job of `programs`, which connects to `port`; answered once it has, or has ended
    adopt,    // it has connected, so from now on its failure is that of its parents' job
    abandon,  // it has not, so it is ended
    publish,
    unpublish,
    look_up,
  };

  static auto fields(auto& self) {
    return std::tie(self.action, self.port, self.service, self.programs, self.settings);
  }

  Action action = Action::start;
  std::string port = {};
  std::string service = {};
  std::vector<Program> programs = {};
  std::vector<WrittenSetting> settings = {};
};

struct Answer {
  static auto fields(auto& self) { return std::tie(self.problem, self.port); }

  std::string problem = {};  // empty on success
  std::string port = {};     // that was looked up
};

using OnAnswer = std::function<void(const Answer&)>;

// What the minirun of a spawned job is told, first of all, on its standard input.
struct Order {
  static auto fields(auto& self) {
    return std::tie(self.options, self.family, self.first_slot, self.settings, self.request);
  }

  std::vector<std::string> options;  // the first minirun's command line; empty if there is none
  std::string family;                // random, and the same for a job and all that it spawns
  int first_slot = 0;                // the jobs before it have taken so many
  std::vector<WrittenSetting> settings = {};  // of all its ancestors, the oldest first
  Request request = {};
};

inline constexpr int kMostChildren = 65536;
inline constexpr const char* kServeSpawnOption = "--serve-spawn";

}  // namespace minimpi::spawn
