#pragma once

// The text that launchers and ranks pass each other: variables, words, numbers and secrets.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// An environment variable's value; empty if it is not set.
std::string_view variable(const char* name);
// Throws Fault::invalid_setting unless the variable holds a number from `least` to `most`.
int integer_variable(const char* name, int least, int most);

// The nonempty pieces between any of the separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// What comes before the first separator, and what comes after it.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);

// Nothing unless all of `text` is one decimal number.
std::optional<int> parse_integer(std::string_view text);

std::string secret_to_text(const Secret& secret);
Secret secret_from_text(std::string_view text);

}  // namespace minimpi
