#include <algorithm>
#include <charconv>
#include <set>

#include "collectives/selection/json_tree.hpp"
#include "collectives/selection/rules.hpp"
#include "runtime/error.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi {
namespace {

// Open MPI's JSON format, and two keys of our own. Raise this when a file's meaning changes.
constexpr std::uint64_t kRulesVersion = 1;

// By RankDistribution. The last is ours.
constexpr std::array<std::string_view, 3> kDistributions = {"single-node", "one-per-node", "mixed"};

class JsonRulesReader {
 public:
  explicit JsonRulesReader(std::string_view name) : name_(name) {}

  Rules read(const JsonNode& top) const {
    expect(top, JsonNode::Type::object);
    if (const std::uint64_t version = number(top, "minimpi_rules_version", 0);
        version > kRulesVersion) {
      refuse(*member(top, "minimpi_rules_version"),
             fmt::format("version {} needs a newer minimpi; this one reads version {}", version,
                         kRulesVersion));
    }
    Rules rules;
    if (const JsonNode* flag = member(top, "repeatable_only")) {
      if (flag->text != "true" && flag->text != "false") refuse(*flag, "expected true or false");
      rules.repeatable_only = flag->text == "true";
    }
    for (const JsonNode& list : required(top, "collectives", JsonNode::Type::object).children) {
      if (list.key.starts_with("neighbor_")) continue;  // They have one algorithm each.
      const Collective kind = located(list, [&] { return find_collective(list.key); });
      expect(list, JsonNode::Type::array);
      for (const JsonNode& team : list.children) rules.of(kind).push_back(read_team(kind, team));
    }
    return rules;
  }

 private:
  Rules::ForTeams read_team(Collective kind, const JsonNode& node) const {
    expect_keys(node, {"comm_size_min", "comm_size_max", "comm_rank_distribution", "rules"});
    Rules::ForTeams team{clamp_to_int(number(node, "comm_size_min", 0)),
                         clamp_to_int(number(node, "comm_size_max", kAnySize))};
    if (team.min_size > team.max_size) refuse(node, "comm_size_min exceeds comm_size_max");
    if (const JsonNode* given = member(node, "comm_rank_distribution");
        given != nullptr && given->text != "any") {
      const auto* known = std::ranges::find(kDistributions, given->text);
      if (known == kDistributions.end()) {
        refuse(*given, "comm_rank_distribution must be any, single-node, one-per-node or mixed");
      }
      team.distribution = static_cast<RankDistribution>(known - kDistributions.begin());
    }
    for (const JsonNode& rule : required(node, "rules", JsonNode::Type::array).children) {
      team.messages.push_back(read_message(kind, rule));
    }
    return team;
  }

  Rules::ForMessages read_message(Collective kind, const JsonNode& node) const {
    expect_keys(node, {"alg", "msg_size_min", "msg_size_max", "faninout", "seg_size", "reqs"});
    const JsonNode& name = required(node, "alg", JsonNode::Type::scalar);
    const Rules::ForMessages rule{
        number(node, "msg_size_min", 0),
        number(node, "msg_size_max", kAnyBytes),
        {located(name, [&] { return find_algorithm_or_auto(kind, name.text.substr(0, 80)); }),
         tuning_of_rule(number(node, "faninout", 0), number(node, "seg_size", 0),
                        number(node, "reqs", 0))}};
    if (rule.min_bytes > rule.max_bytes) refuse(node, "msg_size_min exceeds msg_size_max");
    return rule;
  }

  std::uint64_t number(const JsonNode& object, std::string_view key, std::uint64_t absent) const {
    const JsonNode* node = member(object, key);
    if (node == nullptr) return absent;
    std::string_view text = node->text;
    if (text.starts_with("inf") || text.starts_with("Inf") || text.starts_with("INF")) {
      return UINT64_MAX;
    }
    if (text.ends_with(".0")) text.remove_suffix(2);
    std::uint64_t value = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
    if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size()) {
      refuse(*node, fmt::format("{} must be a whole number or \"inf\", not '{:.40}'", key, text));
    }
    return value;
  }

  static const JsonNode* member(const JsonNode& object, std::string_view key) {
    const auto found = std::ranges::find(object.children, key, &JsonNode::key);
    return found != object.children.end() ? &*found : nullptr;
  }

  const JsonNode& required(const JsonNode& object, std::string_view key,
                           JsonNode::Type type) const {
    const JsonNode* node = member(object, key);
    if (node == nullptr) refuse(object, fmt::format("the key \"{}\" is missing", key));
    expect(*node, type);
    return *node;
  }

  void expect(const JsonNode& node, JsonNode::Type type) const {
    constexpr std::array<std::string_view, 3> kTypes = {"an object", "an array", "a single value"};
    if (node.type != type) {
      refuse(node, fmt::format("expected {}", kTypes.at(static_cast<std::size_t>(type))));
    }
    if (type != JsonNode::Type::object) return;
    std::set<std::string_view> keys;
    for (const JsonNode& child : node.children) {
      if (keys.insert(child.key).second) continue;
      refuse(child, fmt::format("the key \"{:.40}\" is given twice", child.key));
    }
  }

  // A misspelt key would otherwise leave its default in force, unnoticed.
  void expect_keys(const JsonNode& object, const std::vector<std::string_view>& known) const {
    expect(object, JsonNode::Type::object);
    for (const JsonNode& child : object.children) {
      if (std::ranges::count(known, child.key) != 0 || child.key.ends_with("comment")) continue;
      const std::string key = child.key.substr(0, 40);
      refuse(child,
             fmt::format(R"(unknown key "{}"; did you mean "{}"?)", key, nearest(key, known)));
    }
  }

  // Adds the node's line to an error that the look-up throws.
  template <class LookUp>
  std::invoke_result_t<LookUp> located(const JsonNode& node, LookUp look_up) const {
    try {
      return look_up();
    } catch (const Error& error) {
      refuse(node, error.what());
    }
  }

  [[noreturn]] void refuse(const JsonNode& node, std::string_view problem) const {
    fail_at(name_, node.line, problem);
  }

  std::string_view name_;
};

std::string message_rule_json(const Rules::ForMessages& rule) {
  const auto& [algorithm, tuning] = rule.choice;
  std::string text = fmt::format(R"({{"msg_size_min": {})", rule.min_bytes);
  if (rule.max_bytes != kAnyBytes) text += fmt::format(R"(, "msg_size_max": {})", rule.max_bytes);
  text += fmt::format(R"(, "alg": "{}")", algorithm != nullptr ? algorithm->name : "ignore");
  if (tuning.tree_fanout != Tuning().tree_fanout) {
    text += fmt::format(R"(, "faninout": {})", tuning.tree_fanout);
  }
  if (tuning.segment_size != 0) text += fmt::format(R"(, "seg_size": {})", tuning.segment_size);
  if (tuning.max_requests != 0) text += fmt::format(R"(, "reqs": {})", tuning.max_requests);
  return text + '}';
}

std::string team_rule_json(const Rules::ForTeams& team) {
  std::string text = fmt::format(R"({{"comm_size_min": {})", team.min_size);
  if (team.max_size != kAnySize) text += fmt::format(R"(, "comm_size_max": {})", team.max_size);
  if (team.distribution) {
    text += fmt::format(R"(, "comm_rank_distribution": "{}")",
                        kDistributions.at(static_cast<std::size_t>(*team.distribution)));
  }
  text += R"(, "rules": [)";
  for (const Rules::ForMessages& rule : team.messages) {
    text += (text.ends_with('[') ? "\n        " : ",\n        ") + message_rule_json(rule);
  }
  return text + "\n      ]}";
}

}  // namespace

Rules parse_json_rules(std::string_view text, std::string_view name) {
  return JsonRulesReader(name).read(parse_json_tree(text, name));
}

// Laid out by hand, one rule to a line, since people edit these files.
std::string to_json(const Rules& rules) {
  std::string text = fmt::format(
      "{{\n  \"minimpi_rules_version\": {},\n  \"repeatable_only\": {},\n  \"collectives\": {{",
      kRulesVersion, rules.repeatable_only);
  for (std::size_t kind = 0; kind < kCollectiveCount; ++kind) {
    if (rules.teams.at(kind).empty()) continue;
    text +=
        fmt::format("{}\n    \"{}\": [", text.ends_with('{') ? "" : ",", kCollectiveNames.at(kind));
    for (const Rules::ForTeams& team : rules.teams.at(kind)) {
      text += (text.ends_with('[') ? "\n      " : ",\n      ") + team_rule_json(team);
    }
    text += "\n    ]";
  }
  return text + "\n  }\n}\n";
}

}  // namespace minimpi
