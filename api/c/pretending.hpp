#pragma once

#include <optional>

// The C interface's part in `minirun --network`, `--shuffle` and `--inject`.
namespace minimpi::c {

// Once a runtime has started. Returns whether it needs the next two around each call.
bool start_pretending();
void before_call(const char* name);
void after_call();
// Warns of an injected death that has not come about.
void stop_pretending();

// In seconds. Nothing unless the job runs on a pretend network.
std::optional<double> virtual_time();

}  // namespace minimpi::c
