#include "runtime/os/text.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "runtime/error.hpp"

namespace minimpi {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

int integer_variable(const char* name, int least, int most) {
  const std::optional<int> value = parse_integer(variable(name));
  if (!value || *value < least || *value > most) {
    fail(Fault::invalid_setting, "{} must be a number from {} to {}, not '{}'", name, least, most,
         variable(name));
  }
  return *value;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(text.size(), piece.size() + 1));
  }
  return pieces;
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::optional<int> parse_integer(std::string_view text) {
  int value = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || rest != end) return std::nullopt;
  return value;
}

}  // namespace minimpi
