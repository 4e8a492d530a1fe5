#include "runtime/settings/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <optional>
#include <utility>

#include "runtime/error.hpp"
#include "runtime/settings/service_links.hpp"

namespace minimpi {
namespace {

constexpr std::string_view kVariablePrefix = "MINIMPI_";

// How many letters must be added, removed or replaced to turn one word into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

// The row whose key, as `spell` writes it, is `name`.
template <class Spell>
const Setting& find_setting(const SettingsTable& table, std::string_view name, Spell spell) {
  for (const Setting& setting : table) {
    if (spell(setting.key) == name) return setting;
  }
  std::vector<std::string> names;
  for (const Setting& setting : table) names.emplace_back(spell(setting.key));
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  fail(Fault::invalid_setting, "unknown setting '{}'; did you mean '{}'?", name,
       nearest(name, candidates));
}

const Setting& find_setting(const SettingsTable& table, std::string_view key) {
  return find_setting(table, key, [](std::string_view same) { return same; });
}

// A whole number with an optional K, M or G.
std::optional<std::uint64_t> parse_quantity(std::string_view text) {
  std::uint64_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  const std::string_view suffix = text.substr(rest - text.data());
  if (suffix.empty()) return number;
  const std::size_t unit = std::string_view("KkMmGg").find(suffix);
  if (suffix.size() > 1 || unit == std::string_view::npos) return std::nullopt;
  const std::size_t shift = 10 * (unit / 2 + 1);
  if (number > (UINT64_MAX >> shift)) return std::nullopt;
  return number << shift;
}

// Checks a value, and gives the one spelling of it that is stored, so that ranks can compare
// theirs.
std::string canonical_value(const Setting& setting, std::string_view value,
                            std::string_view origin) {
  std::string expected;
  switch (setting.type) {
    case Setting::Type::text:
      return std::string(value);
    case Setting::Type::flag:
      if (value == "true" || value == "1" || value == "on" || value == "yes") return "true";
      if (value == "false" || value == "0" || value == "off" || value == "no") return "false";
      expected = "expected true or false";
      break;
    case Setting::Type::integer:
      if (const auto number = parse_quantity(value)) return std::to_string(*number);
      expected = "expected a whole number, such as 4096 or 4K";
      break;
    case Setting::Type::choice:
      if (std::ranges::count(setting.choices, value) != 0) return std::string(value);
      expected = fmt::format("choices are {}", fmt::join(setting.choices, ", "));
      // "off" is the nearest in spelling to its opposites, such as "on" and "yes".
      if (const auto guess = nearest(value, setting.choices); guess != "off") {
        expected = fmt::format("did you mean '{}'? The {}", guess, expected);
      } else {
        expected = "the " + expected;
      }
      break;
  }
  fail(Fault::invalid_setting, "bad value '{}' for {} (from {}); {}", value, setting.key, origin,
       expected);
}

}  // namespace

std::string variable_name(std::string_view key) {
  std::string name(kVariablePrefix);
  for (const char letter : key) {
    name += letter == '.' ? '_' : static_cast<char>(std::toupper(letter));
  }
  return name;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  return *std::ranges::min_element(
      candidates, {}, [&](std::string_view candidate) { return edit_distance(word, candidate); });
}

std::vector<std::pair<std::string_view, std::string_view>> variables_starting_with(
    std::string_view prefix) {
  std::vector<std::pair<std::string_view, std::string_view>> variables;
  // clearenv() leaves no list at all.
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    if (!assignment.starts_with(prefix)) continue;
    const std::size_t equals = assignment.find('=');
    variables.emplace_back(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  return variables;
}

void Settings::read_environment() {
  for (const auto& [name, value] : variables_starting_with(kVariablePrefix)) {
    if (is_service_link_variable(name, value)) continue;
    set(find_setting(*table_, name, variable_name).key, value, name);
  }
}

void Settings::set(std::string_view key, std::string_view value, std::string_view origin) {
  const Setting& setting = find_setting(*table_, key);
  given_[setting.key] = {canonical_value(setting, value, origin), std::string(origin)};
}

const std::string& Settings::text(std::string_view key) const {
  const auto entry = given_.find(key);
  return entry != given_.end() ? entry->second.value : find_setting(*table_, key).fallback;
}

std::uint64_t Settings::integer(std::string_view key) const {
  return parse_quantity(text(key)).value();
}

}  // namespace minimpi
