#pragma once

#include <span>

#include "runtime/envelope.hpp"

namespace minimpi::topo {

// Fills the zeros of `dims`, largest first, so that the grid has `ranks` cells. The largest and
// the smallest new extent are as close as they can be; of equal choices, that with the larger
// small extents wins.
void balance_dims(Rank ranks, std::span<int> dims);

}  // namespace minimpi::topo
