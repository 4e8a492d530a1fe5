#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace minimpi {

// One row of the settings table.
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
};

const std::vector<Setting>& settings_table();

// "tcp.eager_limit" is MINIMPI_TCP_EAGER_LIMIT.
std::string variable_name(std::string_view key);

// The candidate that takes the fewest edits to reach from `word`, for "did you mean".
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

// A value for every row of the table. Bad keys and values throw Fault::invalid_setting.
class Settings {
 public:
  struct Given {
    std::string value;
    std::string origin;  // such as "--set" or a variable's name
  };

  // Reads every MINIMPI_* variable.
  static Settings from_environment();

  void set(std::string_view key, std::string_view value, std::string_view origin = "the program");

  const std::string& text(std::string_view key) const;
  std::uint64_t integer(std::string_view key) const;
  bool flag(std::string_view key) const { return text(key) == "true"; }

  // Only what was set, by key. Flags read "true" or "false", and integers are plain decimal.
  const std::map<std::string, Given, std::less<>>& given() const { return given_; }

 private:
  std::map<std::string, Given, std::less<>> given_;
};

}  // namespace minimpi
