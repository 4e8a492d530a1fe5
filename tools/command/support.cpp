#include "tools/command/support.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "collectives/selection/policy.hpp"
#include "runtime/bootstrap/rank_threads.hpp"
#include "runtime/error.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::command {

std::vector<Collective> collectives_named(const std::vector<std::string>& names) {
  std::vector<Collective> kinds;
  for (const std::string& name : names) {
    const Collective kind = find_collective(name);
    if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
  }
  for (std::size_t index = 0; names.empty() && index < kCollectiveCount; ++index) {
    kinds.push_back(static_cast<Collective>(index));
  }
  return kinds;
}

Scenario scenario_of(const SubjectOptions& options, std::size_t bytes) {
  if (options.root < 0 || options.root >= options.ranks) {
    fail(Fault::invalid_argument, "the root {} is not among the {} ranks", options.root,
         options.ranks);
  }
  return {find_collective(options.collective), options.ranks, bytes, options.root};
}

Choice adjusted(const SubjectOptions& options, const Choice& choice) {
  const Policy::Overrides overrides{nullptr,
                                    false,
                                    options.segment_size,
                                    options.tree_fanout,
                                    options.chain_fanout,
                                    options.max_requests};
  return {choice.algorithm, overrides.adjust(choice.tuning)};
}

std::string size_text(std::size_t bytes) {
  std::string suffix;
  for (const char* unit : {"K", "M", "G"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    suffix = unit;
  }
  return std::to_string(bytes) + suffix;
}

std::string duration_text(double nanoseconds) {
  for (const char* unit : {"ns", "us", "ms"}) {
    if (nanoseconds < 999.5) return fmt::format("{:.3g} {}", nanoseconds, unit);
    nanoseconds /= 1000;
  }
  return fmt::format("{:.4g} s", nanoseconds);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("  {:{}}", row[i], widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void run_pinned_threads(Rank size, const Settings& settings,
                        const std::function<void(Runtime&)>& body) {
  run_thread_job(size, settings, [&](Runtime& runtime) {
    // New threads may share a CPU for longer than a measurement takes.
    os::pin_thread(static_cast<std::size_t>(runtime.world().rank()));
    body(runtime);
  });
}

ProgressBar::~ProgressBar() {
  if (::isatty(STDERR_FILENO) != 0) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::advance(std::string_view label) {
  constexpr std::size_t kWidth = 30;
  ++done_;
  const std::string bar =
      fmt::format("[{:.<{}}] {:3}% {}", std::string(done_ * kWidth / total_, '#'), kWidth,
                  done_ * 100 / total_, label);
  if (::isatty(STDERR_FILENO) != 0) {
    fmt::print(stderr, "\r{}\x1b[K", bar);
  } else if (done_ * 10 / total_ != (done_ - 1) * 10 / total_) {
    fmt::print(stderr, "{}\n", bar);
  }
}

}  // namespace minimpi::command
