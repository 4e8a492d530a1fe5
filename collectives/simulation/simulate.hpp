#pragma once

#include <functional>

#include "collectives/catalogue.hpp"
#include "collectives/simulation/network.hpp"

namespace minimpi {

// A Workload to run on the virtual network, with no data.
struct Scenario {
  Collective kind;
  Rank size;
  std::size_t bytes;
  Rank root = 0;
  NetworkModel model = kRoundsModel;

  // `bytes`, rounded to whole doubles in each block.
  std::size_t buffer_size() const;
  // What the choice of an algorithm sees.
  Situation situation() const;
};

struct Prediction {
  double time;  // until the last rank is done, if all start together
  std::uint64_t messages;
};

// Runs the real algorithm. Throws Fault::invalid_setting if it does not suit the scenario.
Prediction simulate(const Scenario& scenario, const Choice& choice,
                    std::function<void(const Delivery&)> on_delivery = {});

}  // namespace minimpi
