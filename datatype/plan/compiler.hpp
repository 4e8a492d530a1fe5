#pragma once

#include "datatype/datatype.hpp"
#include "datatype/plan/factory.hpp"

namespace minimpi {

// The nodes for one instance of a type that is not empty. It fuses runs that meet, finds the
// strides and periods that lists hide, and collapses nesting. It never reorders bytes.
Piece compile(const Datatype& type, NodeFactory& factory);

}  // namespace minimpi
