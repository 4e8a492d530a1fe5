#pragma once

#include <string>

#include "tools/trace/timeline.hpp"

namespace minimpi::trace {

// Writes a Chrome trace if `path` ends in .json, and otherwise a page.
void save(const Timeline& timeline, const std::string& path);

// `minimpi render`: saves the recording that minirun sends to the standard input.
void render(const std::string& path);

}  // namespace minimpi::trace
