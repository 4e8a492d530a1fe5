#pragma once

#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

namespace minimpi::launcher {

// In place of a host's number.
inline constexpr std::size_t kEveryHost = -1;

// How to start minirun on a host.
struct Route {
  std::size_t host = 0;              // its number in the job's plan
  std::vector<std::string> command;  // such as `ssh a`; empty to start it right here
  // As ssh does. Otherwise the command takes a program and its arguments.
  bool takes_shell_line = false;

  static auto fields(auto& self) {
    return std::tie(self.host, self.command, self.takes_shell_line);
  }
};

}  // namespace minimpi::launcher
