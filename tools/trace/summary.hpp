#pragma once

#include <string>

#include "tools/trace/timeline.hpp"

namespace minimpi::trace {

// Adds up the waits of each lane, follows them to their causes, and words the finding.
void summarize(Timeline& timeline);

// The text that `minirun --profile` prints.
std::string profile_of(const Timeline& timeline);

}  // namespace minimpi::trace
