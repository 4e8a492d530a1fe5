#include "launcher/compat_options.hpp"

#include <algorithm>
#include <cctype>

#include "collectives/settings.hpp"
#include "launcher/text.hpp"
#include "runtime/error.hpp"

namespace minimpi::launcher {
namespace {

struct ForeignOption {
  std::string_view names;    // separated by spaces
  std::string_view meaning;  // minirun's own name for it, or advice on what to use instead
};

constexpr ForeignOption kSynonyms[] = {
    {"c n", "np"},
    {"hosts", "host"},
    {"machinefile default-hostfile", "hostfile"},
    {"npernode perhost", "ppn"},
    {"wd", "wdir"},
    {"disable-auto-cleanup enable-recovery", "fault-tolerant"},
    {"prepend-rank", "tag-output"},
    {"launcher-exec bootstrap-exec", "launch-agent"},
};

constexpr ForeignOption kRefusals[] = {
    {"rankfile rf", "use -H with --map-by, or colon-separated programs"},
    {"cpu-set cpu-list cpus-per-proc cpus-per-rank npersocket",
     "run minirun or the program under taskset or numactl"},
    {"output-filename outfile-pattern errfile-pattern",
     "redirect in a wrapper script, which finds its rank in $MINIRUN_RANK"},
    {"app configfile", "give colon-separated programs on the command line"},
    {"stdin", "standard input goes to rank 0"},
    {"xterm", "give xterm as the program: minirun -np 2 xterm -e ./app"},
    {"iface", "use --set tcp.interface=NAME"},
    {"envnone genvnone", "give `env -u NAME` as a wrapper to remove a variable"},
};

// These ask for what minirun does anyway.
constexpr std::string_view kHarmlessFlags =
    "oversubscribe allow-run-as-root use-hwthread-cpus envall genvall q quiet";
constexpr std::string_view kHarmlessOptions = "prefix envlist genvlist";

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::count(split(names, " "), name) != 0;
}

std::string lower_case(std::string_view text) {
  std::string lower;
  for (const unsigned char letter : text) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

// Open MPI's parameters tune parts that minimpi does not have, except for these.
std::optional<GivenOption> translate_mca(std::string_view key, const std::string& value,
                                         Settings& settings) {
  if (is_tuned_parameter(key)) {
    if (const auto warning = set_tuned_parameter(settings, key, value, "--mca")) {
      fmt::print(stderr, "minirun: {}\n", *warning);
    }
    return std::nullopt;
  }
  if (is_among(key, "plm_rsh_agent plm_ssh_agent")) return GivenOption{"launch-agent", value};
  if (key == "btl" && is_among(value, "tcp self,tcp tcp,self"))
    return GivenOption{"transport", "tcp"};
  return std::nullopt;
}

}  // namespace

std::string take_value(std::span<const std::string>& words, std::string_view option) {
  if (words.empty()) fail(Fault::invalid_argument, "{} needs a value", option);
  const std::string& value = words.front();
  words = words.subspan(1);
  return value;
}

std::optional<GivenOption> take_option(std::span<const std::string>& words, Settings& settings) {
  const std::string word = take_value(words, "");
  const std::string_view spelled = cut(word, '=').first;
  const std::string_view name = spelled.substr(spelled.starts_with("--") ? 2 : 1);
  GivenOption given{std::string(name), std::nullopt};
  if (spelled != word) given.value = cut(word, '=').second;
  const auto value = [&] { return given.value ? *given.value : take_value(words, spelled); };

  if (name.size() > 1 && name.front() == 'n' && parse_integer(name.substr(1))) {
    return GivenOption{"np", std::string(name.substr(1))};
  }
  if (is_among(name, kHarmlessFlags)) return std::nullopt;
  if (is_among(name, kHarmlessOptions)) {
    value();
    return std::nullopt;
  }
  if (is_among(name, "mca gmca prtemca pmixmca")) {
    const std::string key = value();
    return translate_mca(key, take_value(words, spelled), settings);
  }
  if (is_among(name, "env genv")) {
    std::string assignment = value();
    if (assignment.find('=') == std::string::npos) assignment += '=' + take_value(words, spelled);
    return GivenOption{given.name, assignment};
  }
  if (is_among(name, "launcher bootstrap")) {
    if (value() == "ssh") return std::nullopt;
    fail(Fault::invalid_argument, "{} takes only ssh here; see --launch-agent", spelled);
  }
  if (name == "with-ft") {
    if (is_among(value(), "no false")) return std::nullopt;
    return GivenOption{"fault-tolerant", std::nullopt};
  }
  if (name == "pernode") return GivenOption{"ppn", "1"};
  if (is_among(name, "bynode rr")) return GivenOption{"map-by", "node"};
  if (name == "byslot") return GivenOption{"map-by", "slot"};
  for (const auto& [names, advice] : kRefusals) {
    if (is_among(name, names))
      fail(Fault::invalid_argument, "{} is not supported; {}", spelled, advice);
  }
  for (const auto& [names, own_name] : kSynonyms) {
    if (is_among(name, names)) given.name = own_name;
  }
  return given;
}

void apply_mapping(std::string_view policy, Options& options) {
  const std::string lower = lower_case(policy);
  std::vector<std::string_view> parts = split(lower, ":");
  std::erase(parts, "oversubscribe");
  if (parts.size() == 3 && parts[0] == "ppr" && parts[2] == "node") {
    options.ranks_per_host = parse_count(parts[1], "--map-by ppr");
  } else if (parts.size() == 1 &&
             is_among(parts[0], "node slot core hwthread socket package numa")) {
    // The units within a host say nothing about which host a rank goes to.
    options.map_by_node = parts[0] == "node";
  } else if (!parts.empty()) {
    fail(Fault::invalid_argument, "--map-by takes slot, node or ppr:N:node, not '{}'",
         excerpt(policy));
  }
}

void apply_binding(std::string_view unit, Options& options) {
  const std::string lower = lower_case(unit);
  if (!is_among(lower, "none core core:overload-allowed")) {
    fail(Fault::invalid_argument, "--bind-to takes none or core, not '{}'", excerpt(unit));
  }
  options.bind_to_core = lower != "none";
}

}  // namespace minimpi::launcher
