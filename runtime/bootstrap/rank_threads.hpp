#pragma once

#include <functional>

#include "runtime/runtime.hpp"

// Jobs whose ranks are threads of this process.
namespace minimpi {

// Runs `work` for each rank on a thread of its own, and rethrows the first exception. `release`
// follows for each rank, even one whose thread could not start, so that no other waits for it.
void run_on_threads(Rank size, const std::function<void(Rank)>& work,
                    const std::function<void(Rank)>& release);

// Gives each rank a runtime, runs `body` on it and shuts it down. Peers see a rank that throws as
// dead, and the first exception is rethrown.
void run_thread_job(Rank size, const Settings& settings, const std::function<void(Runtime&)>& body);

}  // namespace minimpi
