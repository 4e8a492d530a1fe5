#include "collectives/shared/entries.hpp"

namespace minimpi {

std::span<const Algorithm> shared_algorithms() { return {}; }

std::span<const BuiltInRule> shared_rules() { return {}; }

}  // namespace minimpi
