#pragma once

#include <vector>

#include "runtime/settings/settings.hpp"

namespace minimpi {

// The `coll.*` part of the settings table.
void add_collective_rows(std::vector<Setting>& rows);

}  // namespace minimpi
