#include <algorithm>
#include <cmath>
#include <deque>

#include "collectives/execution.hpp"
#include "collectives/selection/policy.hpp"
#include "collectives/selection/selector.hpp"
#include "collectives/settings.hpp"
#include "collectives/simulation/workload.hpp"
#include "runtime/bootstrap/environment.hpp"
#include "runtime/error.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/support/printable.hpp"
#include "tools/command/support.hpp"

namespace minimpi::command {
namespace {

// To replace the built-in choice, an algorithm must beat it by more than noise would.
constexpr double kWinningRatio = 0.9;

std::vector<std::size_t> sizes_to_tune(Collective kind, std::size_t max_bytes) {
  std::vector<std::size_t> sizes = {sizeof(double)};
  while (kind != Collective::barrier && sizes.back() < max_bytes) {
    sizes.push_back(std::min(sizes.back() * 8, max_bytes));
  }
  return sizes;
}

// The first is the built-in choice. The rest all keep the repeatable order.
std::vector<Choice> contenders(Collective kind, const Situation& situation) {
  const Choice built_in = built_in_choice(kind, situation);
  std::vector<Choice> choices = {built_in};
  for (const Algorithm& algorithm : algorithms_of(kind)) {
    if (!suits(algorithm, situation) || !keeps_order(algorithm, situation)) continue;
    for (const std::size_t segment_size : {0, 64 << 10, 512 << 10}) {
      const Tuning tuning{.segment_size = segment_size};
      if (segment_size != 0 && (!algorithm.segmented || segment_size >= situation.bytes)) break;
      if (&algorithm != built_in.algorithm || tuning != built_in.tuning) {
        choices.push_back({&algorithm, tuning});
      }
    }
  }
  return choices;
}

// One rank's part in tuning one job. All ranks see the same times, and so reach the same rules.
class Tuner {
 public:
  Tuner(Runtime& runtime, const TuneOptions& options, ProgressBar* progress)
      : options_(options),
        progress_(progress),
        workspace_(runtime.world(), runtime.settings()),
        team_(workspace_, runtime.world()) {}

  // Rules for this rank count and placement only.
  Rules::ForTeams tune(Collective kind) {
    const Rank size = team_.comm().size();
    Rules::ForTeams rules{size, size, distribution_of(team_.comm())};
    // A rules file cannot tell apart the sizes of some collectives, so those share one contest.
    std::vector<Choice> choices;
    std::vector<double> scores;
    std::optional<std::size_t> contested;
    int heats = 0;
    const auto conclude = [&] {
      const auto best = static_cast<std::size_t>(std::ranges::min_element(scores) - scores.begin());
      const bool wins = std::exp((scores[best] - scores[0]) / heats) < kWinningRatio;
      add_rule(rules.messages, *contested,
               wins        ? choices[best]
               : heats > 1 ? Choice()
                           : choices[0]);
    };
    for (const std::size_t bytes : sizes_to_tune(kind, options_.max_bytes)) {
      const std::size_t length = Workload::buffer_size(kind, size, bytes);
      const std::vector<double> send(length / sizeof(double), 1.0);
      std::vector<double> recv(send);
      const Workload workload(kind, size, {send.data(), length}, {recv.data(), length});
      const Situation situation = team_.selector().situation(team_, workload.call());
      if (contested != rule_bytes(kind, situation)) {
        if (contested) conclude();
        contested = rule_bytes(kind, situation);
        choices = contenders(kind, situation);
        scores.assign(choices.size(), 0);
        heats = 0;
      } else {
        choices[0] = built_in_choice(kind, situation);
      }
      const std::vector<double> times = race(choices, workload.call());
      for (std::size_t i = 0; i < times.size(); ++i) scores[i] += std::log(times[i]);
      ++heats;
      if (progress_ != nullptr) {
        progress_->advance(
            fmt::format("{} ranks, {} of {}", size, name_of(kind), size_text(bytes)));
      }
    }
    conclude();
    if (heats == 1) rules.messages.back().max_bytes = *contested * 2;
    return rules;
  }

 private:
  // A winner holds from halfway, on a log scale, since the size before.
  void add_rule(std::vector<Rules::ForMessages>& rules, std::size_t bytes, const Choice& choice) {
    const auto from = static_cast<std::size_t>(std::sqrt(
        static_cast<double>(std::exchange(previous_bytes_, bytes)) * static_cast<double>(bytes)));
    if (rules.empty()) return rules.push_back({0, kAnyBytes, choice});
    const Choice& last = rules.back().choice;
    if (last.algorithm == choice.algorithm && last.tuning == choice.tuning) return;
    rules.back().max_bytes = from;
    rules.push_back({from + 1, kAnyBytes, choice});
  }

  // They take turns, so that a slow spell of the machine hits all alike. Each gets its median.
  std::vector<double> race(const std::vector<Choice>& choices, const Call& call) {
    constexpr int kTurns = 5;
    std::deque<Team> teams;
    std::vector<int> repeats;
    for (const Choice& choice : choices) {
      Team& team = teams.emplace_back(team_, ++contexts_);
      Team::Hints hints;
      const Settings forced = forcing(choice);
      for (const auto& [key, given] : forced.given()) hints.emplace_back(key, given.value);
      team.apply(hints);
      run(team, call);
      const double fit = options_.milliseconds * 1e6 / kTurns / time(team, call, 1);
      repeats.push_back(static_cast<int>(std::clamp(fit, 1.0, 1e5)));
    }
    std::vector<std::array<double, kTurns>> turns(choices.size());
    for (std::size_t turn = 0; turn < kTurns; ++turn) {
      for (std::size_t i = 0; i < choices.size(); ++i)
        turns[i].at(turn) = time(teams[i], call, repeats[i]);
    }
    std::vector<double> medians;
    for (auto& times : turns) {
      std::ranges::sort(times);
      medians.push_back(times[kTurns / 2]);
    }
    return medians;
  }

  // The mean nanoseconds in a call, on the slowest rank. Barriers keep calls from overlapping.
  double time(Team& team, const Call& call, int repeats) {
    Clock::duration spent{1};
    for (int i = 0; i < repeats; ++i) {
      run(team_, Call{.kind = Collective::barrier});
      const Clock::time_point start = Clock::now();
      run(team, call);
      spent += Clock::now() - start;
    }
    double mean = std::chrono::duration<double, std::nano>(spent).count() / repeats;
    const Reducer slowest(Builtin::max, predefined(Predefined::c_double));
    run(team_, {.kind = Collective::allreduce,
                .in_place = true,
                .recv = {&mean, sizeof mean},
                .reducer = &slowest});
    return mean;
  }

  const TuneOptions& options_;
  ProgressBar* progress_;
  Workspace workspace_;
  Team team_;
  ContextId contexts_ = 0;
  std::size_t previous_bytes_ = 0;
};

}  // namespace

void tune(const TuneOptions& options) {
  const std::vector<Collective> kinds = collectives_named(options.collectives);
  restore_launch_environment();
  Settings settings = settings_from_environment();
  if (!options.transport.empty()) settings.set("transport", options.transport, "--transport");
  settings.set("coll.rules_file", "");  // It may name the file that is about to be written.

  std::unique_ptr<Bootstrap> launched = bootstrap_from_environment();
  const bool speaks = launched->rank() == 0;
  std::vector<Rank> sizes = options.ranks;
  if (launched->size() > 1) {
    if (!sizes.empty()) fail(Fault::invalid_argument, "under a launcher, give -np to the launcher");
    sizes = {launched->size()};
  } else if (sizes.empty()) {
    sizes = {std::max(2, static_cast<Rank>(os::allowed_cpus().count()))};
  }
  if (speaks) os::check_replaceable(options.output);

  std::size_t steps = 0;
  for (const Collective kind : kinds) steps += sizes_to_tune(kind, options.max_bytes).size();
  std::optional<ProgressBar> progress;
  if (speaks) progress.emplace(steps * sizes.size());
  Rules rules;
  rules.repeatable_only = true;
  const auto tune_job = [&](Runtime& runtime) {
    const bool first = runtime.world().rank() == 0;
    Tuner tuner(runtime, options, first ? &*progress : nullptr);
    for (const Collective kind : kinds) {
      Rules::ForTeams found = tuner.tune(kind);
      if (first) rules.of(kind).push_back(std::move(found));
    }
  };
  if (launched->size() > 1) {
    Runtime runtime(std::move(launched), settings);
    tune_job(runtime);
    runtime.shut_down();
  } else {
    for (const Rank size : sizes) run_pinned_threads(size, settings, tune_job);
  }

  if (!speaks) return;
  progress.reset();
  os::replace_file(options.output, to_json(rules));
  fmt::print("Wrote {}. To use it, set coll.rules_file to that path.\n", printable(options.output));
}

}  // namespace minimpi::command
