#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace minimpi {

// A JSON value that knows its line, so that a complaint about it can say where it is.
struct JsonNode {
  enum class Type : std::uint8_t { object, array, scalar };

  Type type = Type::scalar;
  std::size_t line = 1;
  std::string key;   // within an object
  std::string text;  // a string's contents, or any other scalar as written
  std::vector<JsonNode> children;
};

// Also accepts trailing commas, as Open MPI does. Throws Fault::invalid_setting.
JsonNode parse_json_tree(std::string_view text, std::string_view name);

}  // namespace minimpi
