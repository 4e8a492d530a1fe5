#include "launcher/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <span>

#include "collectives/settings.hpp"
#include "launcher/compat_options.hpp"
#include "launcher/text.hpp"
#include "runtime/error.hpp"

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

std::vector<std::string> words_of(std::string_view command) {
  const std::vector<std::string_view> words = split(command, " \t");
  return {words.begin(), words.end()};
}

std::string setting_key(std::string_view name) {
  for (const Setting& setting : settings_table()) {
    if (variable_name(setting.key) == name) return setting.key;
  }
  fail(Fault::invalid_setting, "{} names no setting; `minimpi info` lists them", excerpt(name));
}

class CommandLine {
 public:
  CommandLine() {
    options_.settings = settings_from_environment();
    options_.launch_agent = words_of("ssh -x -T -o BatchMode=yes");
    if (const std::string_view seconds = variable("MPIEXEC_TIMEOUT"); !seconds.empty()) {
      set_timeout(seconds, "MPIEXEC_TIMEOUT");
    }
    app_.set_help_flag();
    declare_placement();
    declare_environment();
    declare_reports();
  }

  std::optional<Options> parse(std::span<const std::string> words) {
    do {
      options_.programs.emplace_back();
      std::vector<std::string> own = take_options(words);
      std::ranges::reverse(own);  // as CLI11 wants them
      try {
        app_.parse(own);
      } catch (const CLI::ParseError& error) {
        fail(Fault::invalid_argument, "{}", error.what());
      }
      if (!answer_.empty()) {
        fmt::print("{}", answer_);
        return std::nullopt;
      }
    } while (take_program(words));
    if (options_.hosts.empty()) options_.hosts = slurm_allocation();
    if (options_.verbose && !options_.settings.given().contains("log.level")) {
      options_.settings.set("log.level", "info", "-v");
    }
    return std::move(options_);
  }

 private:
  using Setter = std::function<void(const std::string&)>;

  ProgramOptions& program() { return options_.programs.back(); }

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

  void declare_placement() {
    group_ = "Ranks and hosts";
    option("-n,--np", "N", "Ranks to start (default: one per slot, or per CPU here)",
           [this](const std::string& count) { program().count = parse_count(count, "-np"); });
    option("-H,--host", "A:4,B:4", "Hosts and their slots",
           [this](const std::string& list) { add_hosts(parse_host_list(list)); });
    option("-f,--hostfile", "FILE", "Lines of NAME, NAME:4 or NAME slots=4",
           [this](const std::string& path) { add_hosts(read_host_file(path)); });
    option(
        "-N,--ppn", "N", "Ranks per host, in place of its slots",
        [this](const std::string& count) { options_.ranks_per_host = parse_count(count, "-ppn"); });
    option("--map-by", "slot|node", "Fill each host in turn (default), or deal ranks round",
           [this](const std::string& policy) { apply_mapping(policy, options_); });
    option("--bind-to", "none|core", "Pin each rank to a core (default: none)",
           [this](const std::string& unit) { apply_binding(unit, options_); });
    option("--launch-agent", "COMMAND", "Replaces ssh; is run as COMMAND HOST SHELL-LINE",
           [this](const std::string& command) {
             options_.launch_agent = words_of(command);
             if (options_.launch_agent.empty())
               fail(Fault::invalid_argument, "--launch-agent is empty");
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
             add_variable(text,
                          options_.programs.size() == 1 ? options_.variables : program().variables);
           });
    option("--wdir", "FOLDER", "The working directory (default: this one)",
           [this](const std::string& folder) { program().directory = folder; });
    option("--timeout", "SECONDS", "Ends the job after this long, with exit code 124",
           [this](const std::string& seconds) { set_timeout(seconds, "--timeout"); });
    flag("--fault-tolerant", "Goes on when a rank dies, for programs that can recover",
         [this] { options_.settings.set("fault_tolerant", "true", "--fault-tolerant"); });
    group_ = "";  // hidden
    option("--env", "", "",
           [this](const std::string& text) { add_variable(text, program().variables); });
    option("--genv", "", "",
           [this](const std::string& text) { add_variable(text, options_.variables); });
  }

  void declare_reports() {
    group_ = "What you see";
    flag("-l,--tag-output", "Starts each line with its rank",
         [this] { options_.tag_output = true; });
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
    flag("-V,--version", "Shows the version",
         [this] { answer_ = "minirun (minimpi) " MINIMPI_VERSION "\n"; });
    flag("-h,--help", "Shows this help", [this] {
      CLI::Formatter formatter;
      formatter.column_width(32);
      const std::string groups = formatter.make_groups(&app_, CLI::AppFormatMode::Normal);
      answer_ = fmt::format("{}{}{}", kUsage, groups, kExamples);
    });
  }

  // Hosts named before the first program serve every program that names none.
  void add_hosts(const Hosts& more) {
    Hosts& hosts = options_.programs.size() == 1 ? options_.hosts : program().hosts;
    hosts.insert(hosts.end(), more.begin(), more.end());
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

  // Takes the options before a program's name, spelled as CLI11 expects them.
  std::vector<std::string> take_options(std::span<const std::string>& words) {
    std::vector<std::string> own;
    while (!words.empty() && words.front().starts_with('-') && words.front() != "--") {
      std::optional<GivenOption> given = take_option(words, options_.settings);
      if (!given) continue;
      const std::string name = (given->name.size() == 1 ? "-" : "--") + given->name;
      const CLI::Option* const known = app_.get_option_no_throw(name);
      if (known == nullptr) refuse(given->name);
      own.push_back(name);
      if (known->get_items_expected_max() > 0) {
        own.push_back(given->value ? *given->value : take_value(words, name));
      } else if (given->value) {
        fail(Fault::invalid_argument, "{} takes no value", name);
      }
    }
    return own;
  }

  [[noreturn]] void refuse(std::string_view name) const {
    std::vector<std::string_view> names;
    for (const CLI::Option* known : app_.get_options()) {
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
    program().arguments.assign(words.begin(), end);
    if (end == words.end()) return false;
    words = {end + 1, words.end()};
    return true;
  }

  CLI::App app_;
  std::string group_;
  std::string answer_;  // to --help or --version
  Options options_;
};

}  // namespace

std::optional<Options> parse_options(const std::vector<std::string>& words) {
  return CommandLine().parse(words);
}

}  // namespace minimpi::launcher
