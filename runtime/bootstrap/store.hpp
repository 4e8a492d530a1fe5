#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

// Ways for a service to lend its own means of finding peers.
namespace minimpi {

// A key-value store that all members reach. Keys and values are short printable text.
struct Store {
  // Starts every key. Each group needs one that the store has not seen, such as "trainer/17".
  std::string prefix = {};
  std::function<void(const std::string& key, const std::string& value)> set = {};
  // Must not wait for the key to appear.
  std::function<std::optional<std::string>(const std::string& key)> get = {};
};

// Returns every member's text, in order of rank. All members call it equally often.
using Allgather = std::function<std::vector<std::string>(const std::string& own)>;

}  // namespace minimpi
