#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "collectives/selection/selector.hpp"
#include "runtime/error.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/machine.hpp"
#include "tools/command/networks.hpp"
#include "tools/command/plot.hpp"
#include "tools/command/support.hpp"

namespace minimpi::command {
namespace {

constexpr std::size_t kSimulatedSegment = 64 << 10;
constexpr std::size_t kMostSimulatorThreads = 8;  // each may take half a gigabyte

// One algorithm at one size.
struct Run {
  Scenario scenario;
  Choice choice;
  std::optional<Prediction> prediction = {};
  std::string problem = {};  // why there is none
};

NetworkModel model_of(const SimulateOptions& options) {
  NetworkModel model = network_named(options.network);
  model.ranks_per_host = options.ranks_per_host;
  if (options.latency) model.remote.latency = *options.latency * 1000;
  if (options.overhead) model.remote.overhead = *options.overhead * 1000;
  if (options.gap) model.remote.gap = *options.gap * 1000;
  if (options.bandwidth) model.remote.per_byte = 1 / *options.bandwidth;
  if (options.eager_limit) model.eager_below = *options.eager_limit + 1;
  return model;
}

// Ascending, and each different once it is rounded to whole blocks.
std::vector<Scenario> scenarios_of(const SimulateOptions& options) {
  std::vector<std::size_t> sizes = options.bytes;
  if (!options.plot.empty() && sizes.size() == 1) {
    while (sizes.back() > sizeof(double)) sizes.push_back(sizes.back() / 4);
  }
  std::ranges::sort(sizes);
  Scenario scenario = scenario_of(options, 0);
  scenario.model = model_of(options);
  std::vector<Scenario> scenarios;
  for (const std::size_t bytes : sizes) {
    scenario.bytes = bytes;
    scenario.bytes = scenario.buffer_size();
    if (scenarios.empty() || scenarios.back().bytes != scenario.bytes)
      scenarios.push_back(scenario);
  }
  return scenarios;
}

std::vector<Choice> choices_of(const SimulateOptions& options, const Scenario& scenario) {
  std::vector<Choice> choices;
  const auto add = [&](const Algorithm& algorithm) {
    if (std::ranges::count(choices, &algorithm, &Choice::algorithm) != 0) return;
    Choice choice = adjusted(options, {&algorithm, {.segment_size = kSimulatedSegment}});
    // Phases suit a machine's caches, which the model does not have.
    const bool phased = algorithm.name == "rabenseifner" && !options.segment_size;
    if (!algorithm.segmented || phased) choice.tuning.segment_size = 0;
    choices.push_back(choice);
  };
  for (const std::string& name : options.algorithms) add(find_algorithm(scenario.kind, name));
  if (!choices.empty()) return choices;
  const Situation situation = scenario.situation();
  for (const Algorithm& algorithm : algorithms_of(scenario.kind)) {
    if (suits(algorithm, situation)) add(algorithm);
  }
  return choices;
}

// A segmented ring with a single phase is the ring, and at 2P^2 messages worth running only once.
bool repeats(const Run& run, const Run& earlier) {
  const std::size_t block = run.scenario.bytes / static_cast<std::size_t>(run.scenario.size);
  return run.choice.algorithm->name == "segmented_ring" &&
         earlier.choice.algorithm->name == "ring" && run.scenario.bytes == earlier.scenario.bytes &&
         (run.choice.tuning.segment_size == 0 || block < run.choice.tuning.segment_size);
}

void predict_all(std::vector<Run>& runs, bool watched) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::optional<ProgressBar> progress;
  if (watched) progress.emplace(runs.size());
  const auto is_repeat = [&](std::size_t index) {
    return index > 0 && repeats(runs[index], runs[index - 1]);
  };
  const auto work = [&] {
    for (std::size_t index = next++; index < runs.size(); index = next++) {
      Run& run = runs[index];
      try {
        if (!is_repeat(index)) run.prediction = minimpi::simulate(run.scenario, run.choice);
      } catch (const std::exception& error) {
        run.problem = error.what();
      }
      const std::lock_guard lock(mutex);
      if (progress) progress->advance(run.choice.algorithm->name);
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(os::allowed_cpus().count(), kMostSimulatorThreads)) {
    threads.emplace_back(work);
  }
  threads.clear();
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (!is_repeat(index)) continue;
    runs[index].prediction = runs[index - 1].prediction;
    runs[index].problem = runs[index - 1].problem;
  }
}

std::string title_of(const Scenario& scenario) {
  return fmt::format("{} on {}, {} on each host", name_of(scenario.kind),
                     counted(static_cast<std::size_t>(scenario.size), "rank"),
                     std::min(scenario.size, scenario.model.ranks_per_host));
}

std::string link_text(const LinkModel& link) {
  return fmt::format("L = {}, o = {}, g = {}, 1/G = {:.3g} GB/s", duration_text(link.latency),
                     duration_text(link.overhead), duration_text(link.gap), 1 / link.per_byte);
}

void print_ranking(std::span<const Run> runs) {
  fmt::print("\n{} bytes\n", runs.front().scenario.bytes);
  std::vector<std::vector<std::string>> rows = {
      {"algorithm", "time", "vs best", "messages", "segments"}};
  for (const Run& run : runs) {
    if (!run.prediction) continue;
    const double best = runs.front().prediction->time;
    const std::size_t segment = run.choice.tuning.segment_size;
    rows.push_back({std::string(run.choice.algorithm->name), duration_text(run.prediction->time),
                    best > 0 ? fmt::format("{:.2f}x", run.prediction->time / best) : "",
                    std::to_string(run.prediction->messages),
                    segment != 0 && segment < run.scenario.bytes ? size_text(segment) : ""});
  }
  print_table(rows);
  for (const Run& run : runs) {
    if (!run.prediction) fmt::print("  {} left out: {}\n", run.choice.algorithm->name, run.problem);
  }
}

void print_predictions_json(const std::vector<Run>& runs) {
  const Scenario& scenario = runs.front().scenario;
  const LinkModel& link = scenario.model.remote;
  fmt::print(R"({{"collective": "{}", "ranks": {}, "ranks_per_host": {},)"
             "\n"
             R"( "latency_us": {}, "overhead_us": {}, "gap_us": {}, "bandwidth_gb_s": {},)"
             "\n"
             R"( "results": [)",
             name_of(scenario.kind), scenario.size, scenario.model.ranks_per_host,
             link.latency / 1000, link.overhead / 1000, link.gap / 1000, 1 / link.per_byte);
  const char* separator = "\n";
  for (const Run& run : runs) {
    fmt::print(R"({}  {{"bytes": {}, "algorithm": "{}", "segment_size": {}, {}}})",
               std::exchange(separator, ",\n"), run.scenario.bytes, run.choice.algorithm->name,
               run.choice.tuning.segment_size,
               run.prediction ? fmt::format(R"("time_us": {}, "messages": {})",
                                            run.prediction->time / 1000, run.prediction->messages)
                              : fmt::format(R"("left_out": "{}")", run.problem));
  }
  fmt::print("\n]}}\n");
}

std::vector<Curve> curves_of(const std::vector<Run>& runs) {
  std::vector<Curve> curves;
  for (const Run& run : runs) {
    if (!run.prediction) continue;
    const std::string name(run.choice.algorithm->name);
    auto curve = std::ranges::find(curves, name, &Curve::name);
    if (curve == curves.end()) curve = curves.insert(curve, {name, {}});
    curve->points.push_back({run.scenario.bytes, run.prediction->time});
  }
  return curves;
}

}  // namespace

void simulate(const SimulateOptions& options) {
  const std::vector<Scenario> scenarios = scenarios_of(options);
  const Scenario& first = scenarios.front();
  const std::vector<Choice> choices = choices_of(options, first);
  if (!options.plot.empty()) os::check_replaceable(options.plot);
  std::vector<Run> runs;
  for (const Scenario& scenario : scenarios) {
    for (const Choice& choice : choices) runs.push_back({scenario, choice});
  }
  predict_all(runs, ::isatty(STDERR_FILENO) != 0);
  if (std::ranges::none_of(runs, [](const Run& run) { return run.prediction.has_value(); })) {
    fail(Fault::invalid_argument, "{}", runs.front().problem);
  }
  if (!options.plot.empty()) {
    os::replace_file(options.plot,
                     plot_svg(title_of(first), link_text(first.model.remote), curves_of(runs)));
  }

  std::ranges::stable_sort(runs, {}, [](const Run& run) {
    return std::tuple(run.scenario.bytes, !run.prediction,
                      run.prediction ? run.prediction->time : 0);
  });
  if (options.json) return print_predictions_json(runs);
  fmt::print("{}\nbetween hosts: {}\n", title_of(first), link_text(first.model.remote));
  if (options.ranks_per_host > 1) fmt::print("within a host: {}\n", link_text(first.model.local));
  for (std::size_t start = 0; start < runs.size(); start += choices.size()) {
    print_ranking(std::span(runs).subspan(start, choices.size()));
  }
}

}  // namespace minimpi::command
