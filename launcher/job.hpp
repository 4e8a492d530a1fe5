#pragma once

#include "launcher/options.hpp"
#include "launcher/plan.hpp"

namespace minimpi::launcher {

// Starts an agent on each host, serves the ranks until all is over, and returns the exit code.
int run_job(const Options& options, JobPlan plan);

}  // namespace minimpi::launcher
