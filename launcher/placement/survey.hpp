#pragma once

#include <vector>

#include "launcher/options/options.hpp"

namespace minimpi::launcher {

// Asks each host how many domains it has, such as sockets, since "two ranks on each socket" does
// not say how many go to a host. It takes one more login to each. Throws Error if a host cannot
// tell.
std::vector<int> survey_domains(const Options& options, const Hosts& hosts);

}  // namespace minimpi::launcher
