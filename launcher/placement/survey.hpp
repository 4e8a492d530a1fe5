#pragma once

#include <vector>

#include "launcher/options/options.hpp"

namespace minimpi::launcher {

// Asks each host how many ranks it has room for, which neither "two ranks on each socket" nor "four
// cores for each rank" says. It takes one more login to each. Throws Error if a host cannot tell.
std::vector<int> survey_places(const Options& options, const Hosts& hosts);

}  // namespace minimpi::launcher
