#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "runtime/error.hpp"
#include "runtime/support/printable.hpp"
#include "tools/command/commands.hpp"
#include "tools/trace/render.hpp"

namespace minimpi::command {
namespace {

constexpr int kUsageExitCode = 2;
constexpr Rank kMostSimulatedRanks = 16384;

// Takes 4096, 4K or 4KiB.
CLI::Option* sized(CLI::Option* option) {
  return option->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(0.0, 0x1p36).description(""))
      ->type_name("SIZE");
}

// CLI11's own range lets "nan" through.
CLI::Validator within(double least, double most) {
  const auto refuse_nan = [](const std::string& text) {
    return std::isnan(std::strtod(text.c_str(), nullptr)) ? text + " is not a number" : "";
  };
  return (CLI::Range(least, most) & CLI::Validator(refuse_nan, "")).description("");
}

void add_info(CLI::App& parent, InfoOptions& options) {
  CLI::App& app = *parent.add_subcommand("info", "Show this build, this machine and the settings");
  app.add_flag("--reference", options.reference, "Print what each setting means, as Markdown");
  app.callback([&] { show_info(options); });
}

void add_algorithms(CLI::App& parent, AlgorithmsOptions& options) {
  CLI::App& app = *parent.add_subcommand("algorithms", "List the collective algorithms");
  app.add_option("collective", options.collective, "Only this one, such as allreduce");
  app.add_flag("--json", options.json, "Print JSON");
  app.callback([&] { list_algorithms(options); });
}

void add_tune(CLI::App& parent, TuneOptions& options) {
  CLI::App& app = *parent.add_subcommand("tune", "Time the algorithms, and write a rules file");
  app.footer("Under minirun it tunes that job, which may span hosts; otherwise ranks are threads.");
  app.add_option("collectives", options.collectives, "Only these")->delimiter(',');
  app.add_option("-n,--np", options.ranks, "Rank counts, such as 2,4,8; default: the CPUs")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(2, 1024));
  app.add_option("--transport", options.transport, "auto, shm or tcp");
  sized(app.add_option("--max-bytes", options.max_bytes, "The largest message; default: 4M"));
  app.add_option("--milliseconds", options.milliseconds, "Time for each algorithm and size")
      ->capture_default_str()
      ->check(within(0, 60000));
  app.add_option("-o,--output", options.output, "The file to write")->capture_default_str();
  app.callback([&] { tune(options); });
}

void add_subject(CLI::App& app, SubjectOptions& options) {
  app.add_option("collective", options.collective, "Such as bcast or allreduce")->required();
  app.add_option("-n,--np", options.ranks, "The number of ranks")
      ->capture_default_str()
      ->check(CLI::Range(1, kMostSimulatedRanks));
  app.add_option("--root", options.root, "The root, if the collective has one");
  sized(app.add_option("--segment-size", options.segment_size, "Bytes in a segment; 0 for one"));
  const CLI::Range any_count(0, INT32_MAX, "");
  app.add_option("--tree-fanout", options.tree_fanout, "The radix")->check(any_count);
  app.add_option("--chain-fanout", options.chain_fanout, "The number of chains")->check(any_count);
  app.add_option("--max-requests", options.max_requests, "Sends in flight")->check(any_count);
  app.add_flag("--json", options.json, "Print JSON");
}

void add_explain(CLI::App& parent, ExplainOptions& options) {
  CLI::App& app = *parent.add_subcommand("explain", "Show an algorithm's rounds, tree and cost");
  add_subject(app, options);
  app.add_option("-a,--algorithm", options.algorithm, "A name or id; default: the built-in choice");
  sized(app.add_option("--bytes", options.bytes, "The whole vector, or all blocks; default: 1K"));
  app.add_option("--html", options.html, "Also write a page that plays it, a round a microsecond");
  app.callback([&] { explain(options); });
}

void add_simulate(CLI::App& parent, SimulateOptions& options) {
  CLI::App& app = *parent.add_subcommand("simulate", "Rank the algorithms on a LogGP network");
  add_subject(app, options);
  app.add_option("-a,--algorithm", options.algorithms, "Only these")
      ->delimiter(',')
      ->allow_extra_args(false);
  sized(app.add_option("--bytes", options.bytes,
                       "The whole vector, or all blocks; a list such as 8,1K,1M; default: 1K"))
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--network", options.network,
                 "gigabit, ethernet, infiniband; or tcp or shm, which measure this machine")
      ->capture_default_str();
  app.add_option("--ranks-per-host", options.ranks_per_host, "They share one port")
      ->capture_default_str()
      ->check(CLI::Range(1, kMostSimulatedRanks));
  const CLI::Validator duration = within(0, 1e9);
  app.add_option("--latency", options.latency, "L, in microseconds")->check(duration);
  app.add_option("--overhead", options.overhead, "o, in microseconds")->check(duration);
  app.add_option("--gap", options.gap, "g, in microseconds")->check(duration);
  app.add_option("--bandwidth", options.bandwidth, "1/G, in GB/s")->check(within(1e-9, 1e9));
  sized(
      app.add_option("--eager-limit", options.eager_limit, "Larger messages await their receive"));
  app.add_option("--plot", options.plot,
                 "Write an SVG of time over message size; one --bytes means all sizes up to it");
  app.callback([&] { simulate(options); });
}

void add_secret(CLI::App& parent, std::string& path) {
  CLI::App& app = *parent.add_subcommand("secret", "Make a random secret for an embedded group");
  app.add_option("file", path, "Write it to this new file, which only you can read");
  app.callback([&] { make_secret(path); });
}

// For minirun --trace and --profile, and so hidden.
void add_render(CLI::App& parent, std::string& path) {
  CLI::App& app = *parent.add_subcommand("render")->group("");
  app.add_option("file", path);
  const CLI::Option* profile = app.add_flag("--profile");
  app.callback([&path, profile] { trace::render(path, profile->count() != 0); });
}

int run_command(std::vector<std::string> words) {
  CLI::App app("Tools for minimpi. Start programs with minirun.", "minimpi");
  app.set_version_flag("--version", "minimpi " MINIMPI_VERSION);
  app.require_subcommand(0, 1);
  InfoOptions info;
  AlgorithmsOptions algorithms;
  TuneOptions tuning;
  ExplainOptions explaining;
  SimulateOptions simulating;
  std::string secret_path;
  std::string trace_path;
  add_info(app, info);
  add_algorithms(app, algorithms);
  add_tune(app, tuning);
  add_explain(app, explaining);
  add_simulate(app, simulating);
  add_secret(app, secret_path);
  add_render(app, trace_path);

  if (words.empty()) words.emplace_back("--help");
  std::replace(words.begin(), words.end(), std::string("-np"), std::string("--np"));
  std::reverse(words.begin(), words.end());  // as CLI11 takes them
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    std::ostringstream complaint;
    const int code = app.exit(error, std::cout, complaint);
    std::fputs(printable_lines(complaint.view()).c_str(), stderr);
    return code == 0 ? 0 : kUsageExitCode;
  }
  if (std::fflush(stdout) != 0) fail(Fault::system, "cannot write the output");
  return 0;
}

}  // namespace
}  // namespace minimpi::command

int main(int argc, char** argv) {
  // A write past `ulimit -f` is to fail with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return minimpi::command::run_command({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "minimpi: %s\n", minimpi::printable(error.what()).c_str());
    const auto* const own = dynamic_cast<const minimpi::Error*>(&error);
    const bool misused = own != nullptr && (own->fault() == minimpi::Fault::invalid_setting ||
                                            own->fault() == minimpi::Fault::invalid_argument);
    return misused ? minimpi::command::kUsageExitCode : 1;
  }
}
