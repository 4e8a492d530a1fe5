#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace minimpi {

// One thing that a user can set: a row of a table of settings.
struct Setting {
  enum class Type {
    flag,
    integer,  // not negative; takes the suffixes K, M and G, as powers of 1024
    choice,
    text,
  };

  std::string key;
  Type type;
  std::string fallback;  // the default value
  std::string meaning;
  std::vector<std::string_view> choices = {};
  bool shared = false;  // all ranks of a job must have the same value
};

using SettingsTable = std::vector<Setting>;

// The rows that the runtime and the interfaces read. The collectives add theirs to a copy.
const SettingsTable& runtime_settings_table();

// The names and values of the environment variables with this prefix.
std::vector<std::pair<std::string_view, std::string_view>> variables_starting_with(
    std::string_view prefix);

// "tcp.eager_limit" is MINIMPI_TCP_EAGER_LIMIT.
std::string variable_name(std::string_view key);

// The candidate that takes the fewest edits to reach from `word`, for "did you mean".
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

// A value for every row of a table. Bad keys and values throw Fault::invalid_setting.
class Settings {
 public:
  struct Given {
    std::string value;
    std::string origin;  // such as "--set" or a variable's name
  };

  // Every row has its default. The table must outlive the settings.
  Settings() : Settings(runtime_settings_table()) {}
  explicit Settings(const SettingsTable& table) : table_(&table) {}
  // The values of `other`, under a table that has more rows.
  Settings(const SettingsTable& table, Settings other)
      : table_(&table), given_(std::move(other.given_)) {}

  const SettingsTable& table() const { return *table_; }

  // Sets what the MINIMPI_* variables say.
  void read_environment();

  void set(std::string_view key, std::string_view value, std::string_view origin = "the program");

  const std::string& text(std::string_view key) const;
  std::uint64_t integer(std::string_view key) const;
  bool flag(std::string_view key) const { return text(key) == "true"; }

  // Only what was set, by key. Flags read "true" or "false", and integers are plain decimal.
  const std::map<std::string, Given, std::less<>>& given() const { return given_; }

 private:
  const SettingsTable* table_;
  std::map<std::string, Given, std::less<>> given_;
};

}  // namespace minimpi
