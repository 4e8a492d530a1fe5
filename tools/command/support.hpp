#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/simulation/simulate.hpp"
#include "runtime/runtime.hpp"
#include "tools/command/commands.hpp"

// What several subcommands share.
namespace minimpi::command {

// All of them, if there are no names.
std::vector<Collective> collectives_named(const std::vector<std::string>& names);

Scenario scenario_of(const SubjectOptions& options, std::size_t bytes);
// With the parameters that the options give.
Choice adjusted(const SubjectOptions& options, const Choice& choice);

// Such as "64K", "12.3 ms" and "8 ranks".
std::string size_text(std::size_t bytes);
std::string duration_text(double nanoseconds);
std::string counted(std::size_t count, std::string_view noun);

// Columns padded to one width, under a first row of titles.
void print_table(const std::vector<std::vector<std::string>>& rows);

// Runs `body` on each rank of a job of threads, each bound to a CPU, and throws the first failure.
void run_pinned_threads(Rank size, const Settings& settings,
                        const std::function<void(Runtime&)>& body);

// A bar on stderr that is redrawn in place, or, if that is no terminal, a line for each tenth.
class ProgressBar {
 public:
  explicit ProgressBar(std::size_t total) : total_(total) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // One more step is done.
  void advance(std::string_view label);

 private:
  std::size_t total_;
  std::size_t done_ = 0;
};

}  // namespace minimpi::command
