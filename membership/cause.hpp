#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/fault.hpp"

namespace minimpi::membership {

// Why an operation cannot finish. Ranks are those of its group.
struct Cause {
  Fault fault = Fault::none;
  std::optional<Rank> rank = {};  // the member at fault, if one is known
  std::vector<Rank> others = {};  // that are as much at fault

  std::string text() const;
  Error error() const { return {fault, text(), rank}; }
};

}  // namespace minimpi::membership
