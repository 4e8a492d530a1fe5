#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <thread>
#include <vector>

#include "runtime/bootstrap/rank_threads.hpp"
#include "runtime/bootstrap/threads.hpp"

namespace minimpi::testing {

// An exception in any rank fails the test.
using minimpi::run_thread_job;

}  // namespace minimpi::testing
