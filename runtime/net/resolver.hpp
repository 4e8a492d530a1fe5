#pragma once

#include <string>
#include <vector>

#include "runtime/net/time_limit.hpp"

namespace minimpi {

// The numeric addresses of a host; none if the resolver does not know it, or not yet. The limit
// holds even if the DNS server never answers.
std::vector<std::string> resolve(const std::string& host, const TimeLimit& limit);

}  // namespace minimpi
