#pragma once

#include <cstdint>

#include "collectives/team.hpp"

namespace minimpi::io {

// Whether a collective call sends its data through aggregators.
enum class Aggregation : std::int64_t { automatic, enable, disable };

// The hints that have an effect. All are 64-bit numbers, so that ranks can settle on the greatest.
struct Hints {
  // Takes the keys that it knows. As MPI allows, it ignores others, and values that make no sense.
  void apply(const Team::Hints& given);
  Team::Hints list() const;

  std::int64_t buffer_size = 4 << 20;  // of each aggregator
  std::int64_t aggregators = 0;        // 0 leaves their number to the library
  std::int64_t stripe_size = 0;        // 0 leaves it to the file system
  Aggregation writing = Aggregation::automatic;
  Aggregation reading = Aggregation::automatic;
};

}  // namespace minimpi::io
