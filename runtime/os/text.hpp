#pragma once

// Reading the text that the system gives a process: its variables, and the words and numbers in
// them.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

}  // namespace minimpi
