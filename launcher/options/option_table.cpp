#include "launcher/options/option_table.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "collectives/settings.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/output/text.hpp"
#include "runtime/error.hpp"
#include "runtime/pretend/model.hpp"

namespace minimpi::launcher {
namespace {

constexpr std::string_view kUsage = R"(Starts the ranks of a parallel job, and ends them together.

Usage: minirun [OPTIONS] PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...
)";

constexpr std::string_view kExamples = R"(
Long options take one dash or two. Everything after a program's name is the program's, up to a
lone colon; after `-- PROGRAM`, colons are the program's too.

Examples:
  minirun -np 4 ./app input.txt            four ranks on this host
  minirun -np 4 --transport tcp ./app      the same, over TCP
  minirun -H a:4,b:4 ./app                 four ranks on each of two hosts, through ssh
  minirun -np 1 ./boss : -np 7 ./worker    two programs in one job
  minirun -np 1 gdb ./app : -np 3 ./app    rank 0 in a debugger
)";

// Horovod runs only launchers whose version names an MPI that it knows.
constexpr std::string_view kVersion =
    "minirun (minimpi) " MINIMPI_VERSION
    "\nIt takes the command lines of Open MPI, MPICH and Intel MPI, and is none of them.\n";

std::string setting_key(std::string_view name) {
  for (const Setting& setting : settings_table()) {
    if (variable_name(setting.key) == name) return setting.key;
  }
  fail(Fault::invalid_setting, "{} names no setting; `minimpi info` lists them", excerpt(name));
}

}  // namespace

std::string dashed(const std::string& name) { return (name.size() == 1 ? "-" : "--") + name; }

OptionTable::OptionTable(ParserState& state)
    : app_(std::make_unique<CLI::App>()), state_(state), options_(state.options) {
  app_->set_help_flag();
  declare_hosts();
  declare_placement();
  declare_environment();
  declare_reports();
  declare_experiments();
  declare_translations();
}

OptionTable::~OptionTable() = default;

bool OptionTable::takes_value(const std::string& name) const {
  if (const CLI::Option* known = app_->get_option_no_throw(dashed(name))) {
    return known->get_items_expected_max() > 0;
  }
  std::vector<std::string_view> names;
  for (const CLI::Option* known : app_->get_options()) {
    if (known->get_group().empty()) continue;
    names.insert(names.end(), known->get_lnames().begin(), known->get_lnames().end());
  }
  fail(Fault::invalid_argument, "unknown option '{}'; did you mean --{}? See minirun --help",
       excerpt(name), nearest(name, names));
}

void OptionTable::apply(const GivenOption& given) {
  std::vector<std::string> reversed = {dashed(given.name)};  // as CLI11 wants them
  if (given.value) reversed.insert(reversed.begin(), *given.value);
  origin_ = given.origin;
  try {
    app_->parse(reversed);
  } catch (const CLI::ParseError& error) {
    fail(Fault::invalid_argument, "{}", error.what());
  }
}

void OptionTable::option(const std::string& names, const std::string& value,
                         const std::string& meaning, const Setter& set) {
  app_->add_option(names, meaning)
      ->type_name(value)
      ->expected(1)
      ->take_all()
      ->each(set)
      ->group(group_);
}

void OptionTable::flag(const std::string& names, const std::string& meaning,
                       const std::function<void()>& set) {
  app_->add_flag_callback(names, set, meaning)->group(group_);
}

void OptionTable::command_option(const std::string& name, const std::string& meaning,
                                 std::vector<std::string>& words) {
  option(name, "WORDS", meaning, [&words](const std::string& text) { words = shell_words(text); });
}

void OptionTable::declare_hosts() {
  group_ = "Ranks and hosts";
  option("-n,--np", "N", "Ranks to start (default: one per slot, or per CPU here)",
         [this](const std::string& count) { state_.program.count = parse_count(count, "-np"); });
  option("-H,--host", "A:4,B:4", "Hosts and their slots", [this](const std::string& list) {
    append_hosts(state_.named_hosts, parse_host_list(list));
  });
  option(
      "--hostfile", "FILE", "Lines of NAME, NAME:4 or NAME slots=4",
      [this](const std::string& path) { append_hosts(state_.file_hosts, read_host_file(path)); });
  option(
      "-N,--ppn", "N", "Ranks per host, in place of its slots",
      [this](const std::string& count) { options_.ranks_per_host = parse_count(count, "-ppn"); });
  flag("--nolocal", "Starts no rank on this host",
       [this] { options_.placement.skips_this_host = true; });
  option("--app", "FILE", "Lines of [OPTIONS] PROGRAM [ARGUMENTS]",
         [this](const std::string& path) { state_.app_file = path; });
  option("--launcher", "NAME", "ssh, rsh, slurm, pbs, lsf, sge or fork (default: found out)",
         [this](const std::string& name) {
           options_.launcher.name = name;
           state_.launcher_is_from_variable = !origin_.empty();
         });
  command_option("--ssh-args", "Further arguments for ssh", options_.launcher.ssh_arguments);
  option("--launch-agent", "COMMAND", "Replaces ssh; is run as COMMAND HOST SHELL-LINE",
         [this](const std::string& command) {
           // Slurm sets HYDRA_BOOTSTRAP=slurm in every job, and this is no stand-in for srun.
           std::string& name = options_.launcher.name;
           if (state_.launcher_is_from_variable && is_among(name, "slurm lsf sge")) name.clear();
           options_.launcher.command = shell_words(command);
           if (options_.launcher.command.empty())
             fail(Fault::invalid_argument, "--launch-agent is empty");
         });
}

void OptionTable::declare_placement() {
  group_ = "Placement, where LEVEL is hwthread, core, l1cache to l3cache, numa, socket or node";
  option("--map-by", "[ppr:N:]LEVEL", "Deals ranks round, or N to each; :PE=N gives each N cores",
         [this](const std::string& policy) {
           if (const int count = options_.placement.map_by(policy)) options_.ranks_per_host = count;
         });
  option("--rank-by", "slot|LEVEL", "Numbers the ranks along the slots, or round the LEVEL",
         [this](const std::string& policy) { options_.placement.rank_by(policy); });
  option("--bind-to", "none|share|LEVEL",
         "Pins each rank to an equal share of the cores, or a LEVEL",
         [this](const std::string& policy) { options_.placement.bind_to(policy); });
  option("--rankfile", "FILE", "Lines of `rank 0=HOST slot=[SOCKET:]CORES`",
         [this](const std::string& path) { options_.placement.pinned = read_rank_file(path); });
}

// These are what compat_options.cpp translates to, and the help does not show them.
void OptionTable::declare_translations() {
  group_ = "";
  const auto port_option = [this](const std::string& name, int& value) {
    option(name, "", "", [this, &value](const std::string& text) {
      value = parse_count(text, "it");
      const int last = std::min(first_port_ + port_count_ - 1, kLastPort);
      options_.settings.set("tcp.port_range", fmt::format("{}-{}", first_port_, last), "--mca");
    });
  };
  const auto text = [this](const std::string& name, std::string& value) {
    option(name, "", "", [&value](const std::string& given) { value = given; });
  };
  option("--env", "", "",
         [this](const std::string& given) { add_variable(given, state_.program.variables); });
  option("--genv", "", "",
         [this](const std::string& given) { add_variable(given, options_.variables); });
  option("--tuned", "", "", [this](const std::string& assignment) {
    const auto [key, value] = cut(assignment, '=');
    if (const auto warning = set_tuned_parameter(options_.settings, key, value, "--mca")) {
      fmt::print(stderr, "minirun: {}\n", *warning);
    }
  });
  option("--fabric", "", "", [this](const std::string&) { options_.fabric = origin_; });
  option("--devices", "", "", [this](const std::string&) { options_.devices = origin_; });
  option("--unsupported", "", "", [this](const std::string& advice) { refuse_or_warn(advice); });
  command_option("--launcher-program", "", options_.launcher.command);
  command_option("--launcher-args", "", options_.launcher.arguments);
  command_option("--srun-args", "", options_.launcher.srun_arguments);
  text("--default-hostfile", state_.default_host_file);
  option("--default-slots", "", "",
         [this](const std::string& count) { state_.default_slots = parse_count(count, "it"); });
  port_option("--first-port", first_port_);
  port_option("--port-count", port_count_);
  flag("--no-input", "", [this] { options_.has_input = false; });
  OutputOptions& output = options_.output;
  text("--prepend-pattern", output.tag);
  flag("--timestamp-output", "", [&output] { output.timestamps = true; });
  flag("--merge-stderr-to-stdout", "", [&output] { output.merges_streams = true; });
  flag("--output-to-files-only", "", [&output] { output.also_to_console = false; });
  option("--output-dir", "", "", [&output](const std::string& folder) {
    std::string start;
    for (const char letter : folder) start += letter == '%' ? "%%" : std::string(1, letter);
    output.output_file = start + "/1/rank.%R/stdout";
    output.error_file = start + "/1/rank.%R/stderr";
    output.also_to_console = true;
  });
}

void OptionTable::declare_environment() {
  group_ = "What ranks get";
  option(
      "--transport", "auto|shm|tcp", "Short for --set transport=...",
      [this](const std::string& name) { options_.settings.set("transport", name, "--transport"); });
  option("--set", "KEY=VALUE", "Changes a setting; `minimpi info` lists them",
         [this](const std::string& assignment) {
           const auto [key, value] = cut(assignment, '=');
           if (key == assignment)
             fail(Fault::invalid_argument, "--set needs KEY=VALUE, not '{}'", key);
           options_.settings.set(key, value, "--set");
         });
  option("-x", "NAME[=VALUE]", "Sets a variable, or passes it on", [this](const std::string& text) {
    add_variable(text, state_.for_all_programs ? options_.variables : state_.program.variables);
  });
  option("--wdir", "FOLDER", "The working directory (default: this one)",
         [this](const std::string& folder) { state_.program.directory = folder; });
  option("--timeout", "SECONDS", "Ends the job after this long, with exit code 124",
         [this](const std::string& seconds) { set_timeout(seconds, "--timeout"); });
  flag("--fault-tolerant", "Goes on when a rank dies, for programs that can recover",
       [this] { options_.settings.set("fault_tolerant", "true", "--fault-tolerant"); });
}

void OptionTable::declare_reports() {
  group_ = "What you see";
  flag("-l,--tag-output", "Starts each line with its rank",
       [this] { options_.output.tag = "[%r] "; });
  option("--outfile-pattern", "FILE", "Writes standard output there; %r is the rank, %h its host",
         [this](const std::string& path) { options_.output.output_file = path; });
  option("--errfile-pattern", "FILE", "The same for standard error",
         [this](const std::string& path) { options_.output.error_file = path; });
  flag("--report-bindings", "Shows the CPUs that each rank may use",
       [this] { options_.report_bindings = true; });
  flag("--check", "Looks for mistakes in the use of MPI, at some cost in speed",
       [this] { options_.settings.set("check", "true", "--check"); });
  option("--trace", "FILE", "Writes a timeline: a page (.html), or for Perfetto (.json)",
         [this](const std::string& path) {
           if (!path.ends_with(".html") && !path.ends_with(".json")) {
             fail(Fault::invalid_argument, "--trace needs a .html or .json file, not '{}'",
                  excerpt(path));
           }
           options_.trace_file = path;
         });
  flag("--profile", "Prints where the time went, and who kept whom waiting",
       [this] { options_.profile = true; });
  flag("-v,--verbose", "Shows what minirun and the ranks decide",
       [this] { options_.verbose = true; });
  flag("-V,--version", "Shows the version", [this] { state_.answer = kVersion; });
  flag("-h,--help", "Shows this help", [this] {
    CLI::Formatter formatter;
    formatter.column_width(32);
    const std::string groups = formatter.make_groups(app_.get(), CLI::AppFormatMode::Normal);
    state_.answer = fmt::format("{}{}{}", kUsage, groups, kExamples);
  });
}

void OptionTable::declare_experiments() {
  group_ = "Experiments on one host";
  option("--network", "PRESET", "Runs in virtual time, on gigabit, ethernet or infiniband",
         [this](const std::string& name) {
           parse_network(name);
           options_.settings.set("network", name, "--network");
         });
  option("--shuffle", "SEED", "Varies the order in which messages arrive, repeatably",
         [this](const std::string& seed) { options_.settings.set("shuffle", seed, "--shuffle"); });
  option("--inject", "FAULT", "slow:RANK:FACTOR, slow:RANK-RANK:FACTOR, kill:RANK:CALL[:COUNT]",
         [this](const std::string& fault) {
           const std::string& earlier = options_.settings.text("inject");
           options_.settings.set("inject", earlier.empty() ? fault : earlier + ',' + fault,
                                 "--inject");
         });
}

// Sites set variables for everybody, so to refuse one would stop every job.
void OptionTable::refuse_or_warn(const std::string& advice) {
  if (!state_.in_environment) fail(Fault::invalid_argument, "it is not supported; {}", advice);
  options_.warnings.push_back(fmt::format("{} is ignored; {}", origin_, advice));
}

void OptionTable::add_variable(const std::string& text, std::vector<std::string>& variables) {
  const auto [name, value] = cut(text, '=');
  if (name.empty()) fail(Fault::invalid_argument, "'{}' names no variable", excerpt(text));
  if (name.size() == text.size()) {
    // Scripts pass on variables that may not be set, which is no error elsewhere either.
    if (const char* inherited = std::getenv(text.c_str()))
      variables.push_back(text + '=' + inherited);
  } else if (name.starts_with("MINIMPI_")) {
    options_.settings.set(setting_key(name), value, name);
  } else {
    variables.push_back(text);
  }
}

void OptionTable::set_timeout(std::string_view text, std::string_view origin) {
  const std::optional<int> seconds = parse_integer(text);
  if (!seconds) {
    fail(Fault::invalid_argument, "{} must be a whole number of seconds, not '{}'", origin,
         excerpt(text));
  }
  options_.timeout_seconds = std::max(*seconds, 0);
}

}  // namespace minimpi::launcher
