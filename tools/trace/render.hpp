#pragma once

#include <string>

#include "tools/trace/timeline.hpp"

namespace minimpi::trace {

// Writes a Chrome trace if `path` ends in .json, and otherwise a page.
void save(const Timeline& timeline, const std::string& path);

// `minimpi render`: reads the recording that minirun sends to the standard input. It saves that
// unless `path` is empty, and then prints the profile if asked to.
void render(const std::string& path, bool profile);

}  // namespace minimpi::trace
