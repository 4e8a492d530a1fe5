#pragma once

#include "collectives/call.hpp"
#include "datatype/predefined.hpp"

namespace minimpi {

// The type in which an average of these numbers is added up. Throws Fault::invalid_op unless they
// are floating-point ones, and the collective is a reduction over all ranks.
Predefined summed_as(Predefined number, Collective collective);

// The mean over the ranks, of elements of the type `number`. `call` is as for their sum, except
// that its reducer adds the type that summed_as() gives.
Task average_of(Context& ctx, const Call& call, Predefined number);

}  // namespace minimpi
