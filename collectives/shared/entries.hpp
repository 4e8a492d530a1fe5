#pragma once

#include <span>

#include "collectives/catalogue.hpp"

namespace minimpi {

// The algorithms that use shared memory, with ids from kFirstSharedId.
std::span<const Algorithm> shared_algorithms();

// Their built-in rules, which are consulted before those for messages.
std::span<const BuiltInRule> shared_rules();

}  // namespace minimpi
