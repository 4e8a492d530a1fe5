#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/catalogue.hpp"

namespace minimpi {

// The contents of a rules file. Bounds are inclusive, and at both levels the first match wins.
struct Rules {
  struct ForMessages {
    std::size_t min_bytes = 0;
    std::size_t max_bytes = kAnyBytes;
    Choice choice = {};  // with no algorithm, the built-in rules decide
  };

  struct ForTeams {
    Rank min_size = 0;
    Rank max_size = kAnySize;
    std::optional<RankDistribution> distribution = {};
    std::vector<ForMessages> messages = {};
  };

  std::vector<ForTeams>& of(Collective kind) { return teams.at(static_cast<std::size_t>(kind)); }
  // Null if no rule names an algorithm.
  const Choice* find(Collective kind, const Situation& situation) const;

  std::array<std::vector<ForTeams>, kCollectiveCount> teams;
  // Set by `minimpi tune`: a rule gives way where it would not keep the repeatable order.
  bool repeatable_only = false;
};

// The message size that a rules file means, which is Open MPI's measure of it.
std::size_t rule_bytes(Collective kind, const Situation& situation);

// Each throws Fault::invalid_setting, with a message that starts with "name:line:".
Rules parse_classic_rules(std::string_view text, std::string_view name);
Rules parse_json_rules(std::string_view text, std::string_view name);
// Either format.
Rules parse_rules(std::string_view text, std::string_view name);
Rules read_rules(const std::string& path);

std::string to_json(const Rules& rules);

// What the two parsers share.
inline int clamp_to_int(std::uint64_t number) {
  return number > INT32_MAX ? INT32_MAX : static_cast<int>(number);
}
// A fanout of 0 means the default.
Tuning tuning_of_rule(std::uint64_t fanout, std::uint64_t segment_size, std::uint64_t requests);
[[noreturn]] void fail_at(std::string_view name, std::size_t line, std::string_view problem);

}  // namespace minimpi
