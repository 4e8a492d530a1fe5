#pragma once

#include <vector>

#include "datatype/datatype.hpp"

// A target's datatype is known only to the origin, which sends a description of it. That is a row
// of numbers which follows the type's construction, so a vector of any length takes a dozen.
namespace minimpi::rma {

std::vector<std::int64_t> describe_type(const Datatype& type);

// A committed type with the same layout. Throws Error if the description makes no sense.
TypeRef build_type(std::span<const std::int64_t> description);

}  // namespace minimpi::rma
