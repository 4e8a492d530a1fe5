#pragma once

#include <optional>
#include <vector>

#include "runtime/fault.hpp"

namespace minimpi::embed {

// Why an operation cannot finish, in the ranks of its group.
struct Cause {
  Fault fault = Fault::none;
  std::optional<Rank> rank = {};
  std::vector<Rank> others = {};  // that were as silent as `rank`

  std::string text() const;
  Error error() const { return {fault, text(), rank}; }
};

}  // namespace minimpi::embed
