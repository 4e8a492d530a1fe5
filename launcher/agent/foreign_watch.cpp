#include "launcher/agent/foreign_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "launcher/agent/foreign_abis.hpp"
#include "runtime/bootstrap/control.hpp"

namespace minimpi::launcher {
namespace {

// Most programs start at once, so the pause between looks begins short and grows.
constexpr Milliseconds kShortestPause{2};
constexpr Milliseconds kLongestPause{20};
// A look that takes longer, as at a rank with many threads, lengthens the pause in proportion.
constexpr std::chrono::microseconds kUsualCost{200};

std::chrono::nanoseconds processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// With these variables it has minirun's decoys, or belongs to a launcher that the rank has started.
bool knows_of_a_launcher(const os::Environment& environment) {
  return std::ranges::any_of(std::array{"PMI_FD", "PMI_PORT", "PMIX_RANK"},
                             [&](const char* name) { return !environment.get(name).empty(); });
}

// From a PID namespace of its own, minimpi cannot find the agent to get its variables back.
bool is_minimpi_in_container(pid_t pid) {
  std::error_code unknown;
  if (std::filesystem::equivalent("/proc/self/ns/pid", fmt::format("/proc/{}/ns/pid", pid),
                                  unknown) ||
      unknown) {
    return false;
  }
  std::ifstream mappings(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(mappings, line);) {
    if (line.ends_with("/libmpi_abi.so.1")) return true;
  }
  return false;
}

// Why the process would run as a job of its own, against its user's wish, and what to do.
std::optional<std::string> why_stray(pid_t pid) {
  const os::Environment environment = os::Environment::of_process(pid);
  const std::string_view size = environment.get(control::kSizeVariable);
  if (knows_of_a_launcher(environment) || size == "1") return {};
  if (!environment.get("LD_TRACE_LOADED_OBJECTS").empty()) return {};  // ldd runs nothing
  if (const auto library = foreign_library_of(pid)) {
    return fmt::format("has loaded {}, on which each rank would be a job of its own; {}", *library,
                       advice_on_redirecting());
  }
  if (size.empty() && is_minimpi_in_container(pid)) {
    return "cannot get them back from its own PID namespace; pass on the MINIRUN_ and MINIMPI_ "
           "variables";
  }
  return {};
}

// Examines a process and its descendants, apart from `member` and its own.
std::optional<std::string> find_stray(pid_t pid, pid_t member) {
  if (pid == member) return std::nullopt;
  // Twice, since a process seems to have no variables while it begins to run a program.
  if (const auto why = why_stray(pid); why && why_stray(pid)) {
    return fmt::format(
        "{} has lost minirun's variables, as behind `env -i`, and {}, or set {}=1 if it is to run "
        "alone",
        os::process_name(pid), *why, control::kSizeVariable);
  }
  for (const pid_t child : os::children_of(pid)) {
    if (auto reason = find_stray(child, member)) return reason;
  }
  return std::nullopt;
}

}  // namespace

ForeignWatch::ForeignWatch(EventLoop& loop, PmiDecoy::Caught caught)
    : caught_(std::move(caught)), timer_(loop) {}

void ForeignWatch::on_start(Rank rank, pid_t process, const os::Environment& environment) {
  if (is_redirection_off(environment)) return;
  ranks_[rank].first = process;
  on_leave(rank);
}

void ForeignWatch::on_join(Rank rank, pid_t member) {
  std::erase(unjoined_, rank);
  if (ranks_.contains(rank)) ranks_[rank].member = member;
}

void ForeignWatch::on_leave(Rank rank) {
  if (!ranks_.contains(rank) || ranks_[rank].first == ranks_[rank].member) return;
  unjoined_.push_back(rank);
  last_change_ = std::chrono::steady_clock::now();
  if (!timer_.pending()) look_later({});
}

void ForeignWatch::look_later(std::chrono::nanoseconds last_cost) {
  const auto quiet =
      std::chrono::floor<Milliseconds>(std::chrono::steady_clock::now() - last_change_);
  const Milliseconds pause = std::clamp(quiet / 16, kShortestPause, kLongestPause);
  timer_.start(pause * (1 + last_cost / kUsualCost), [this] { look(); });
}

void ForeignWatch::look() {
  if (unjoined_.empty()) return;
  const std::chrono::nanoseconds begin = processor_time();
  const Rank rank = unjoined_.front();
  unjoined_.pop_front();
  const auto [first, member] = ranks_[rank];
  if (const auto reason = find_stray(first, member)) return caught_(rank, *reason);
  if (os::is_alive(first)) unjoined_.push_back(rank);
  look_later(processor_time() - begin);
}

}  // namespace minimpi::launcher
