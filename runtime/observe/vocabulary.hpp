#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/envelope.hpp"

namespace minimpi::diagnosis {

// How the layers above name what the runtime knows only by number.
struct Vocabulary {
  // The communicator whose point-to-point messages have this context. Other contexts, which carry
  // collectives, give nothing.
  std::function<std::optional<std::string>(ContextId)> communicator = [](ContextId) {
    return std::nullopt;
  };
  // What to call a peer, after the word "rank", "source" or "destination".
  std::function<std::string(Rank)> peer = [](Rank rank) { return std::to_string(rank); };
  // The collective that this rank began last, in words; empty if none.
  std::function<std::string()> last_collective = [] { return std::string(); };
  // The members of the communicator on which a thread is in a blocking collective, if there is one.
  std::function<std::vector<Rank>()> collective_members = [] { return std::vector<Rank>(); };
  // A line for each open epoch and each contended lock of this rank's windows.
  std::function<std::vector<std::string>()> open_epochs = [] { return std::vector<std::string>(); };
};

}  // namespace minimpi::diagnosis
