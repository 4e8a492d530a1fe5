#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/envelope.hpp"

namespace minimpi::pretend {

// The faults that `minirun --inject` asks for.
struct Injections {
  // Takes a list of slow:RANK:FACTOR, slow:RANK-RANK:FACTOR and kill:RANK:CALL[:COUNT], separated
  // by commas, for a job of this size. Throws Fault::invalid_setting.
  static Injections parse(std::string_view list, Rank size);

  // How many times longer the link between two ranks takes; or, if they are one, that rank's work.
  double slowness(Rank one, Rank other) const;

  struct Slowdown {
    Rank one;
    Rank other;
    double factor;
  };
  struct Kill {
    Rank rank;
    std::string call;
    int count;  // the rank dies as it begins this many of them
  };

  std::vector<Slowdown> slowdowns;
  std::vector<Kill> kills;
};

}  // namespace minimpi::pretend
