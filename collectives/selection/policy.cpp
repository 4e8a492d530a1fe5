#include "collectives/selection/policy.hpp"

#include <algorithm>
#include <sstream>

#include "collectives/settings.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

std::optional<Policy::Machine> parse_machine(const std::string& text) {
  if (text.empty()) return std::nullopt;
  Policy::Machine machine;
  auto& [sockets, caches, cores] = machine;
  char times = 0;
  std::istringstream(text) >> sockets >> times >> caches >> times >> cores;
  if (std::min({sockets, caches, cores}) < 1 ||
      text != fmt::format("{}x{}x{}", sockets, caches, cores)) {
    fail(Fault::invalid_setting,
         "bad value for test.topology: '{}' is not SOCKETSxCACHESxCORES, such as 2x8x8", text);
  }
  return machine;
}

}  // namespace

Tuning Policy::Overrides::adjust(const Tuning& tuning) const {
  return {segment_size.value_or(tuning.segment_size), tree_fanout.value_or(tuning.tree_fanout),
          chain_fanout.value_or(tuning.chain_fanout), max_requests.value_or(tuning.max_requests)};
}

Policy::Policy(Settings settings, const Policy* previous)
    : settings_(settings_table(), std::move(settings)),
      reproducible_(settings_.flag("coll.reproducible")),
      optimizations_{.few_cpu_rules = settings_.flag("coll.few_cpu_rules"),
                     .cell_copies = settings_.flag("coll.shared.cell_copies"),
                     .page_skip = settings_.flag("coll.shared.page_skip"),
                     .prefetch = settings_.flag("coll.shared.prefetch"),
                     .timed_copies = settings_.flag("shm.timed_copies")},
      pretended_machine_(parse_machine(settings_.text("test.topology"))) {
  for (const auto& [key, given] : settings_.given()) {
    constexpr std::string_view kPrefix = "coll.";
    const std::size_t dot = key.find('.', kPrefix.size());
    if (!key.starts_with(kPrefix) || dot == std::string::npos) continue;
    const auto known =
        std::ranges::find(kCollectiveNames, key.substr(kPrefix.size(), dot - kPrefix.size()));
    if (known == kCollectiveNames.end()) continue;
    try {
      adopt(find_collective(*known), key, key.substr(dot + 1));
    } catch (const Error& error) {
      fail(Fault::invalid_setting, "bad value for {} (from {}): {}", key, given.origin,
           error.what());
    }
  }

  const std::string& path = settings_.text("coll.rules_file");
  if (previous != nullptr && previous->settings_.text("coll.rules_file") == path) {
    rules_ = previous->rules_;
  } else if (!path.empty()) {
    rules_ = std::make_shared<const Rules>(read_rules(path));
  }
}

void Policy::adopt(Collective kind, const std::string& key, std::string_view parameter) {
  Overrides& overrides = overrides_.at(static_cast<std::size_t>(kind));
  if (parameter == "algorithm") {
    const std::string& name = settings_.text(key);
    overrides.classic = kind == Collective::reduce && name == "classic";
    if (!overrides.classic) overrides.algorithm = find_algorithm_or_auto(kind, name);
    return;
  }
  const std::uint64_t number = settings_.integer(key);
  const int small = clamp_to_int(number);
  if (parameter == "segment_size") overrides.segment_size = number;
  if (parameter == "tree_fanout") overrides.tree_fanout = small;
  if (parameter == "chain_fanout") overrides.chain_fanout = small;
  if (parameter == "max_requests") overrides.max_requests = small;
}

std::uint64_t Policy::digest() const {
  std::string text = rules_ ? to_json(*rules_) : "";
  for (const auto& [key, given] : settings_.given()) {
    if (key.starts_with("coll.")) text += key + '=' + given.value + '\n';
  }
  std::uint64_t digest = 0;
  for (const char letter : text)
    digest = derive_context(digest, static_cast<unsigned char>(letter));
  return digest;
}

Settings forcing(const Choice& choice) {
  const Algorithm* const algorithm = choice.algorithm;
  const Tuning& tuning = choice.tuning;
  Settings settings = default_settings();
  const auto set = [&](std::string_view parameter, auto value) {
    settings.set(fmt::format("coll.{}.{}", name_of(algorithm->collective), parameter),
                 fmt::format("{}", value));
  };
  set("algorithm", algorithm->name);
  if (algorithm->collective == Collective::barrier) return settings;
  set("segment_size", tuning.segment_size);
  set("tree_fanout", tuning.tree_fanout);
  set("chain_fanout", tuning.chain_fanout);
  set("max_requests", tuning.max_requests);
  return settings;
}

}  // namespace minimpi
