#pragma once

#include "runtime/settings/settings.hpp"

// What a tool may have asked for before the runtime starts.
namespace minimpi::c {

const Settings& written_cvars();
// Sets the control variables that have been written.
void apply_written_cvars(Settings& settings);
// Whether the timer of waits has been started.
bool tool_times_waits();

}  // namespace minimpi::c
