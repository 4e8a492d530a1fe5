#include "launcher/options/options.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "collectives/settings.hpp"
#include "launcher/call_names.hpp"
#include "launcher/options/compat_options.hpp"
#include "launcher/options/option_table.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/output/text.hpp"
#include "runtime/error.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::launcher {
namespace {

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
  std::optional<Options> parse(std::span<const std::string> words) {
    read_variables(words);
    read_programs(words);
    if (!state_.answer.empty()) {
      fmt::print("{}", state_.answer);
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
  void read_variables(std::span<const std::string> words) {
    const GivenOptions given = take_options(words);
    const auto asks = [](const auto& each) { return is_among(each.name, "h help V version"); };
    if (std::ranges::any_of(given, asks)) return;  // the help may be wanted for a bad variable
    options_.settings = settings_from_environment();
    GivenOptions from_variables = options_from_environment();
    for (const GivenOption& each : given) {
      std::erase_if(from_variables, [&](const auto& other) { return replaces(each, other); });
    }
    state_.in_environment = true;
    apply(from_variables);
    state_.in_environment = false;
    options_.settings.read_environment();  // minimpi's own variables count for more
    job_wide_.clear();
  }

  // Reads "[OPTIONS] PROGRAM [ARGUMENTS] [: ...]".
  void read_programs(std::span<const std::string> words) {
    do {
      apply(take_options(words));
      if (!state_.answer.empty()) return;
      if (state_.app_file.empty()) continue;
      if (!words.empty()) fail(Fault::invalid_argument, "--app names the programs; give no other");
      return read_app_file();
    } while (take_program(words));
  }

  // Each line is one of a command line's colon-separated parts, or has options for them all.
  void read_app_file() {
    const std::string path = std::exchange(state_.app_file, {});
    std::string joined;
    const auto read_line = [&](std::string_view line) {
      joined += line;
      if (joined.ends_with('\\')) return joined.pop_back();
      std::vector<std::string> all = shell_words(std::exchange(joined, {}));
      if (!all.empty() && all.back() == ":") all.pop_back();
      for (std::span<const std::string> words = all; !words.empty(); take_program(words)) {
        const GivenOptions given = take_options(words);
        state_.for_all_programs = words.empty();
        apply(given);
        if (!state_.app_file.empty())
          fail(Fault::invalid_argument, "an app file cannot name another");
        if (words.empty()) return;
      }
    };
    for_each_line(read_text_file(path, "app file") + "\n\n", path, read_line);
    if (options_.programs.empty()) fail(Fault::invalid_argument, "{} names no program", path);
  }

  // The command line comes first, then other launchers' variables, then the batch system.
  void find_hosts() {
    if (options_.hosts.empty()) {
      options_.hosts = state_.default_host_file.empty() ? Allocation::of_this_process().hosts
                                                        : read_host_file(state_.default_host_file);
    }
    for (Host& host : options_.hosts) {
      if (!host.has_count) host.slots = state_.default_slots;
    }
  }

  // A site's variable may name any launcher. That is refused only if a host has to be reached.
  void check_launcher_name() {
    const std::string& name = options_.launcher.name;
    if (name.empty() || is_among(name, kLaunchers)) return;
    if (!state_.launcher_is_from_variable)
      fail(Fault::invalid_argument, "{}", unknown_launcher(name));
    options_.warnings.push_back(unknown_launcher(name));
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
        table_.apply(given);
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

  // Hosts named before the first program serve every program that names none.
  void add_given_hosts() {
    Hosts hosts = std::exchange(state_.named_hosts, {});
    if (const Hosts file = std::exchange(state_.file_hosts, {}); !file.empty()) {
      hosts = hosts.empty() ? file : chosen_from(file, hosts);
    }
    append_hosts(state_.for_all_programs ? options_.hosts : state_.program.hosts, hosts);
  }

  // Takes the options before a program's name, under minirun's own names.
  GivenOptions take_options(std::span<const std::string>& words) {
    GivenOptions own;
    while (!words.empty() && words.front().starts_with('-') && words.front() != "--") {
      for (GivenOption& given : take_option(words)) {
        const std::string name = dashed(given.name);
        if (table_.takes_value(given.name)) {
          if (!given.value) given.value = take_value(words, name);
        } else if (given.value) {
          fail(Fault::invalid_argument, "{} takes no value", name);
        }
        own.push_back(std::move(given));
      }
    }
    return own;
  }

  // Returns whether another program follows.
  bool take_program(std::span<const std::string>& words) {
    const bool takes_colons = !words.empty() && words.front() == "--";
    if (takes_colons) words = words.subspan(1);
    const auto end = takes_colons ? words.end() : std::ranges::find(words, ":");
    if (end == words.begin())
      fail(Fault::invalid_argument, "no program to run; see minirun --help");
    state_.program.arguments.assign(words.begin(), end);
    options_.programs.push_back(std::exchange(state_.program, {}));
    state_.for_all_programs = false;
    const bool more = end != words.end();
    words = {more ? end + 1 : end, words.end()};
    return more;
  }

  ParserState state_;
  Options& options_ = state_.options;
  OptionTable table_{state_};
  std::map<std::string, std::vector<std::optional<std::string>>> job_wide_;  // values, by option
};

}  // namespace

std::optional<Options> parse_options(const std::vector<std::string>& words) {
  return CommandLine().parse(words);
}

}  // namespace minimpi::launcher
