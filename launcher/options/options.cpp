#include "launcher/options/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>
#include <span>

#include "collectives/settings.hpp"
#include "launcher/call_names.hpp"
#include "launcher/options/compat_options.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/output/text.hpp"
#include "runtime/error.hpp"
#include "runtime/os/process.hpp"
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

// Whether an option on the command line takes the place of one that a variable has given. Most
// need not, since they overwrite all that it has set.
bool replaces(const GivenOption& given, const GivenOption& from_variable) {
  const auto is_mapping = [](const GivenOption& option) {
    return option.name == "rankfile" ||
           (option.name == "map-by" && !option.value.value_or("").starts_with(':'));
  };
  if (is_mapping(from_variable)) return is_mapping(given);
  return from_variable.name == "ppn" && given.name == "map-by" &&
         lower_case(given.value.value_or("")).starts_with("ppr:");
}

std::string setting_key(std::string_view name) {
  for (const Setting& setting : settings_table()) {
    if (variable_name(setting.key) == name) return setting.key;
  }
  fail(Fault::invalid_setting, "{} names no setting; `minimpi info` lists them", excerpt(name));
}

// No rank would ever reach a misspelt call, and the job would pass with its fault untried.
void check_calls_to_kill_at(std::string_view faults) {
  for (const std::string_view fault : split(faults, ",")) {
    const std::vector<std::string_view> words = split(fault, ":");
    if (words.size() < 3 || words[0] != "kill" || is_among(words[2], kCallNames)) continue;
    fail(Fault::invalid_setting, "cannot inject '{}': there is no such call; did you mean {}?",
         excerpt(fault), nearest(words[2], split(kCallNames, " ")));
  }
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_help_flag();
    declare_hosts();
    declare_placement();
    declare_environment();
    declare_reports();
    declare_experiments();
    declare_translations();
  }

  std::optional<Options> parse(std::span<const std::string> words) {
    read_variables(words);
    read_programs(words);
    if (!answer_.empty()) {
      fmt::print("{}", answer_);
      return std::nullopt;
    }
    find_hosts();
    check_launcher_name();
    check_calls_to_kill_at(options_.settings.text("inject"));
    int& width = options_.placement.binding.width;
    if (width == Binding::kOpenMpWidth) width = openmp_threads();
    if (options_.ranks_per_host != 0 && !options_.settings.text("network").empty()) {
      const int count = std::exchange(options_.ranks_per_host, 0);  // the hosts are pretended
      options_.settings.set("network.ranks_per_host", std::to_string(count), "--ppn");
    }
    if (options_.verbose && !options_.settings.given().contains("log.level")) {
      options_.settings.set("log.level", "info", "-v");
    }
    return std::move(options_);
  }

 private:
  using Setter = std::function<void(const std::string&)>;

  static constexpr int kLastPort = 65535;

  void read_variables(std::span<const std::string> words) {
    const GivenOptions given = take_options(words);
    const auto asks = [](const auto& each) { return is_among(each.name, "h help V version"); };
    if (std::ranges::any_of(given, asks)) return;  // the help may be wanted for a bad variable
    options_.settings = settings_from_environment();
    GivenOptions from_variables = options_from_environment();
    for (const GivenOption& each : given) {
      std::erase_if(from_variables, [&](const auto& other) { return replaces(each, other); });
    }
    in_environment_ = true;
    apply(from_variables);
    in_environment_ = false;
    options_.settings.read_environment();  // minimpi's own variables count for more
    job_wide_.clear();
  }

  // Reads "[OPTIONS] PROGRAM [ARGUMENTS] [: ...]".
  void read_programs(std::span<const std::string> words) {
    do {
      apply(take_options(words));
      if (!answer_.empty()) return;
      if (app_file_.empty()) continue;
      if (!words.empty()) fail(Fault::invalid_argument, "--app names the programs; give no other");
      return read_app_file();
    } while (take_program(words));
  }

  // Each line is one of a command line's colon-separated parts, or has options for them all.
  void read_app_file() {
    const std::string path = std::exchange(app_file_, {});
    std::string joined;
    const auto read_line = [&](std::string_view line) {
      joined += line;
      if (joined.ends_with('\\')) return joined.pop_back();
      std::vector<std::string> all = shell_words(std::exchange(joined, {}));
      if (!all.empty() && all.back() == ":") all.pop_back();
      for (std::span<const std::string> words = all; !words.empty(); take_program(words)) {
        const GivenOptions given = take_options(words);
        for_all_programs_ = words.empty();
        apply(given);
        if (!app_file_.empty()) fail(Fault::invalid_argument, "an app file cannot name another");
        if (words.empty()) return;
      }
    };
    for_each_line(read_text_file(path, "app file") + "\n\n", path, read_line);
    if (options_.programs.empty()) fail(Fault::invalid_argument, "{} names no program", path);
  }

  // The command line comes first, then other launchers' variables, then the batch system.
  void find_hosts() {
    if (options_.hosts.empty()) {
      options_.hosts = default_host_file_.empty() ? Allocation::of_this_process().hosts
                                                  : read_host_file(default_host_file_);
    }
    for (Host& host : options_.hosts) {
      if (!host.has_count) host.slots = default_slots_;
    }
  }

  // A site's variable may name any launcher. That is refused only if a host has to be reached.
  void check_launcher_name() {
    const std::string& name = options_.launcher.name;
    if (name.empty() || is_among(name, kLaunchers)) return;
    if (!launcher_is_from_variable_) fail(Fault::invalid_argument, "{}", unknown_launcher(name));
    options_.warnings.push_back(unknown_launcher(name));
  }

  // Sites set variables for everybody, so to refuse one would stop every job.
  void refuse_or_warn(const std::string& advice) {
    if (!in_environment_) fail(Fault::invalid_argument, "it is not supported; {}", advice);
    options_.warnings.push_back(fmt::format("{} is ignored; {}", origin_, advice));
  }

  // As the ranks will see it; 0 if it is not set.
  int openmp_threads() const {
    os::Environment environment = os::Environment::inherited();
    for (const std::string& each : options_.variables) environment.set(each);
    for (const std::string& each : options_.programs.front().variables) environment.set(each);
    const std::string_view threads = environment.get("OMP_NUM_THREADS");
    return threads.empty() ? 0 : parse_count(cut(threads, ',').first, "OMP_NUM_THREADS");
  }

  void apply(const GivenOptions& options) {
    for (const GivenOption& given : options) {
      try {
        check_job_wide(given);
        std::vector<std::string> reversed = {dashed(given.name)};  // as CLI11 wants them
        if (given.value) reversed.insert(reversed.begin(), *given.value);
        origin_ = given.origin;
        app_.parse(reversed);
      } catch (const CLI::ParseError& error) {
        fail(Fault::invalid_argument, "{}", error.what());
      } catch (const Error& error) {
        if (given.origin.empty()) throw;
        fail(error.fault(), "{}: {}", given.origin, error.what());
      }
    }
    add_given_hosts();
  }

  void check_job_wide(const GivenOption& given) {
    const std::string name = given.name == "N" ? "ppn" : given.name;
    if (!is_among(name, "ppn map-by rank-by bind-to") || given.value == ":listed") return;
    std::vector<std::optional<std::string>>& earlier = job_wide_[name];
    if (earlier.empty() || options_.programs.empty()) return earlier.push_back(given.value);
    if (std::ranges::count(earlier, given.value) != 0) return;
    fail(Fault::invalid_argument,
         "--{} holds for all programs, and cannot differ between them; use --rankfile", name);
  }

  static std::string dashed(const std::string& name) {
    return (name.size() == 1 ? "-" : "--") + name;
  }

  void option(const std::string& names, const std::string& value, const std::string& meaning,
              const Setter& set) {
    app_.add_option(names, meaning)
        ->type_name(value)
        ->expected(1)
        ->take_all()
        ->each(set)
        ->group(group_);
  }

  void flag(const std::string& names, const std::string& meaning,
            const std::function<void()>& set) {
    app_.add_flag_callback(names, set, meaning)->group(group_);
  }

  void command_option(const std::string& name, const std::string& meaning,
                      std::vector<std::string>& words) {
    option(name, "WORDS", meaning,
           [&words](const std::string& text) { words = shell_words(text); });
  }

  void declare_hosts() {
    group_ = "Ranks and hosts";
    option("-n,--np", "N", "Ranks to start (default: one per slot, or per CPU here)",
           [this](const std::string& count) { program_.count = parse_count(count, "-np"); });
    option("-H,--host", "A:4,B:4", "Hosts and their slots",
           [this](const std::string& list) { append(named_hosts_, parse_host_list(list)); });
    option("--hostfile", "FILE", "Lines of NAME, NAME:4 or NAME slots=4",
           [this](const std::string& path) { append(file_hosts_, read_host_file(path)); });
    option(
        "-N,--ppn", "N", "Ranks per host, in place of its slots",
        [this](const std::string& count) { options_.ranks_per_host = parse_count(count, "-ppn"); });
    flag("--nolocal", "Starts no rank on this host",
         [this] { options_.placement.skips_this_host = true; });
    option("--app", "FILE", "Lines of [OPTIONS] PROGRAM [ARGUMENTS]",
           [this](const std::string& path) { app_file_ = path; });
    option("--launcher", "NAME", "ssh, rsh, slurm, pbs, lsf, sge or fork (default: found out)",
           [this](const std::string& name) {
             options_.launcher.name = name;
             launcher_is_from_variable_ = !origin_.empty();
           });
    command_option("--ssh-args", "Further arguments for ssh", options_.launcher.ssh_arguments);
    option("--launch-agent", "COMMAND", "Replaces ssh; is run as COMMAND HOST SHELL-LINE",
           [this](const std::string& command) {
             // Slurm sets HYDRA_BOOTSTRAP=slurm in every job, and this is no stand-in for srun.
             std::string& name = options_.launcher.name;
             if (launcher_is_from_variable_ && is_among(name, "slurm lsf sge")) name.clear();
             options_.launcher.command = shell_words(command);
             if (options_.launcher.command.empty())
               fail(Fault::invalid_argument, "--launch-agent is empty");
           });
  }

  void declare_placement() {
    group_ = "Placement, where LEVEL is hwthread, core, l1cache to l3cache, numa, socket or node";
    option("--map-by", "[ppr:N:]LEVEL", "Deals ranks round, or N to each; :PE=N gives each N cores",
           [this](const std::string& policy) {
             if (const int count = options_.placement.map_by(policy))
               options_.ranks_per_host = count;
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
  void declare_translations() {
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
           [this](const std::string& given) { add_variable(given, program_.variables); });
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
    text("--default-hostfile", default_host_file_);
    option("--default-slots", "", "",
           [this](const std::string& count) { default_slots_ = parse_count(count, "it"); });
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

  void declare_environment() {
    group_ = "What ranks get";
    option("--transport", "auto|shm|tcp", "Short for --set transport=...",
           [this](const std::string& name) {
             options_.settings.set("transport", name, "--transport");
           });
    option("--set", "KEY=VALUE", "Changes a setting; `minimpi info` lists them",
           [this](const std::string& assignment) {
             const auto [key, value] = cut(assignment, '=');
             if (key == assignment)
               fail(Fault::invalid_argument, "--set needs KEY=VALUE, not '{}'", key);
             options_.settings.set(key, value, "--set");
           });
    option("-x", "NAME[=VALUE]", "Sets a variable, or passes it on",
           [this](const std::string& text) {
             add_variable(text, for_all_programs_ ? options_.variables : program_.variables);
           });
    option("--wdir", "FOLDER", "The working directory (default: this one)",
           [this](const std::string& folder) { program_.directory = folder; });
    option("--timeout", "SECONDS", "Ends the job after this long, with exit code 124",
           [this](const std::string& seconds) { set_timeout(seconds, "--timeout"); });
    flag("--fault-tolerant", "Goes on when a rank dies, for programs that can recover",
         [this] { options_.settings.set("fault_tolerant", "true", "--fault-tolerant"); });
  }

  void declare_reports() {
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
    flag("-V,--version", "Shows the version", [this] { answer_ = kVersion; });
    flag("-h,--help", "Shows this help", [this] {
      CLI::Formatter formatter;
      formatter.column_width(32);
      const std::string groups = formatter.make_groups(&app_, CLI::AppFormatMode::Normal);
      answer_ = fmt::format("{}{}{}", kUsage, groups, kExamples);
    });
  }

  void declare_experiments() {
    group_ = "Experiments on one host";
    option("--network", "PRESET", "Runs in virtual time, on gigabit, ethernet or infiniband",
           [this](const std::string& name) {
             parse_network(name);
             options_.settings.set("network", name, "--network");
           });
    option(
        "--shuffle", "SEED", "Varies the order in which messages arrive, repeatably",
        [this](const std::string& seed) { options_.settings.set("shuffle", seed, "--shuffle"); });
    option("--inject", "FAULT", "slow:RANK:FACTOR, slow:RANK-RANK:FACTOR, kill:RANK:CALL[:COUNT]",
           [this](const std::string& fault) {
             const std::string& earlier = options_.settings.text("inject");
             options_.settings.set("inject", earlier.empty() ? fault : earlier + ',' + fault,
                                   "--inject");
           });
  }

  static void append(Hosts& hosts, const Hosts& more) {
    hosts.insert(hosts.end(), more.begin(), more.end());
  }

  // Hosts named before the first program serve every program that names none.
  void add_given_hosts() {
    Hosts hosts = std::exchange(named_hosts_, {});
    if (const Hosts file = std::exchange(file_hosts_, {}); !file.empty()) {
      hosts = hosts.empty() ? file : chosen_from(file, hosts);
    }
    append(for_all_programs_ ? options_.hosts : program_.hosts, hosts);
  }

  void add_variable(const std::string& text, std::vector<std::string>& variables) {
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

  void set_timeout(std::string_view text, std::string_view origin) {
    const std::optional<int> seconds = parse_integer(text);
    if (!seconds) {
      fail(Fault::invalid_argument, "{} must be a whole number of seconds, not '{}'", origin,
           excerpt(text));
    }
    options_.timeout_seconds = std::max(*seconds, 0);
  }

  // Takes the options before a program's name, under minirun's own names.
  GivenOptions take_options(std::span<const std::string>& words) {
    GivenOptions own;
    while (!words.empty() && words.front().starts_with('-') && words.front() != "--") {
      for (GivenOption& given : take_option(words)) {
        const std::string name = dashed(given.name);
        const CLI::Option* const known = app_.get_option_no_throw(name);
        if (known == nullptr) refuse(given.name);
        if (known->get_items_expected_max() > 0) {
          if (!given.value) given.value = take_value(words, name);
        } else if (given.value) {
          fail(Fault::invalid_argument, "{} takes no value", name);
        }
        own.push_back(std::move(given));
      }
    }
    return own;
  }

  [[noreturn]] void refuse(std::string_view name) const {
    std::vector<std::string_view> names;
    for (const CLI::Option* known : app_.get_options()) {
      if (known->get_group().empty()) continue;
      names.insert(names.end(), known->get_lnames().begin(), known->get_lnames().end());
    }
    fail(Fault::invalid_argument, "unknown option '{}'; did you mean --{}? See minirun --help",
         excerpt(name), nearest(name, names));
  }

  // Returns whether another program follows.
  bool take_program(std::span<const std::string>& words) {
    const bool takes_colons = !words.empty() && words.front() == "--";
    if (takes_colons) words = words.subspan(1);
    const auto end = takes_colons ? words.end() : std::ranges::find(words, ":");
    if (end == words.begin())
      fail(Fault::invalid_argument, "no program to run; see minirun --help");
    program_.arguments.assign(words.begin(), end);
    options_.programs.push_back(std::exchange(program_, {}));
    for_all_programs_ = false;
    const bool more = end != words.end();
    words = {more ? end + 1 : end, words.end()};
    return more;
  }

  CLI::App app_;
  std::string group_;
  std::string answer_;  // to --help or --version
  Options options_;
  ProgramOptions program_;  // the one being read
  bool for_all_programs_ = true;
  bool in_environment_ = false;  // the options being applied come from minirun's variables
  std::string origin_;           // of the option being applied
  std::map<std::string, std::vector<std::optional<std::string>>> job_wide_;  // values, by option
  Hosts named_hosts_;  // by -H, among the options being applied
  Hosts file_hosts_;   // the same, by --hostfile
  bool launcher_is_from_variable_ = false;
  std::string app_file_;
  std::string default_host_file_;
  int default_slots_ = 1;
  int first_port_ = 1024;  // as in Open MPI
  int port_count_ = kLastPort;
};

}  // namespace

std::optional<Options> parse_options(const std::vector<std::string>& words) {
  return CommandLine().parse(words);
}

}  // namespace minimpi::launcher
