#include "collectives/selection/rules.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

// Drops what follows a # or a // that is not in quotes. Lines keep their numbers.
std::string without_comments(std::string_view text) {
  std::string kept;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!quoted && (text[i] == '#' || text.substr(i, 2) == "//")) {
      i = std::min(text.find('\n', i), text.size()) - 1;
      continue;
    }
    kept += text[i];
    if (text[i] == '"') quoted = !quoted;
    if (quoted && text[i] == '\\' && i + 1 < text.size()) kept += text[++i];
  }
  return kept;
}

}  // namespace

std::size_t rule_bytes(Collective kind, const Situation& situation) {
  const auto size = static_cast<std::size_t>(situation.size);
  if (kind == Collective::allgatherv) return situation.bytes / size;
  if (kind == Collective::scan || kind == Collective::exscan) return situation.unit * size;
  return situation.bytes;
}

const Choice* Rules::find(Collective kind, const Situation& situation) const {
  const std::size_t bytes = rule_bytes(kind, situation);
  for (const ForTeams& team : teams.at(static_cast<std::size_t>(kind))) {
    if (situation.size < team.min_size || situation.size > team.max_size) continue;
    if (team.distribution && *team.distribution != situation.distribution) continue;
    for (const ForMessages& rule : team.messages) {
      if (bytes < rule.min_bytes || bytes > rule.max_bytes) continue;
      return rule.choice.algorithm != nullptr ? &rule.choice : nullptr;
    }
    break;
  }
  return nullptr;
}

Tuning tuning_of_rule(std::uint64_t fanout, std::uint64_t segment_size, std::uint64_t requests) {
  Tuning tuning{.segment_size = segment_size, .max_requests = clamp_to_int(requests)};
  if (fanout != 0) tuning.tree_fanout = tuning.chain_fanout = clamp_to_int(fanout);
  return tuning;
}

void fail_at(std::string_view name, std::size_t line, std::string_view problem) {
  fail(Fault::invalid_setting, "{}:{}: {}", name, line, problem);
}

Rules parse_rules(std::string_view text, std::string_view name) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != std::string_view::npos) fail_at(name, 1, "this is not UTF-8 text");
  std::string plain;  // with every kind of line ending as \n
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") plain += text[i] == '\r' ? '\n' : text[i];
  }
  // The classic format has no brackets.
  const std::string bare = without_comments(plain);
  const bool json = bare.find_first_of("{[") != std::string::npos;
  return json ? parse_json_rules(bare, name) : parse_classic_rules(plain, name);
}

Rules read_rules(const std::string& path) {
  constexpr std::size_t kMaxRulesBytes = 4 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char letter = 0; text.size() <= kMaxRulesBytes && file.get(letter);) text += letter;
  if (text.size() > kMaxRulesBytes) {
    fail(Fault::invalid_setting, "the rules file {} is larger than {} MiB", path,
         kMaxRulesBytes >> 20);
  }
  if (!file.eof()) {
    fail(Fault::invalid_setting, "cannot read the rules file {}: {}", path,
         std::generic_category().message(errno));
  }
  return parse_rules(text, path);
}

}  // namespace minimpi
