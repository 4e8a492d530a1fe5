#pragma once

#include "launcher/options/options.hpp"
#include "launcher/placement/plan.hpp"

namespace minimpi::launcher {

// Starts an agent on each host, serves the ranks until all is over, and returns the exit code.
int run_job(const Options& options, JobPlan plan);

}  // namespace minimpi::launcher
