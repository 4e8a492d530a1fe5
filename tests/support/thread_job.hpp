#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <thread>
#include <vector>

#include "runtime/bootstrap/threads.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::testing {

// Runs `body` on `size` ranks that are threads of this process, over the real transports.
inline void run_thread_job(Rank size, const Settings& settings,
                           const std::function<void(Runtime&)>& body) {
  std::vector<std::jthread> ranks;
  for (auto& bootstrap : thread_bootstraps(size)) {
    ranks.emplace_back([&, own = std::move(bootstrap)]() mutable {
      try {
        Runtime runtime(std::move(own), settings);
        body(runtime);
        runtime.shut_down();
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    });
  }
}

}  // namespace minimpi::testing
