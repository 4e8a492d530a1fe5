#pragma once

#include <chrono>
#include <thread>

#include "runtime/os/descriptor.hpp"

namespace minimpi::os {

// Measures how long a thread would have taken with a CPU of its own: the time that it computes or
// sleeps, but not the time that it waits for a CPU.
class Stopwatch {
 public:
  // Starts from zero, for the calling thread.
  void start();
  bool times_this_thread() const { return thread_ == std::this_thread::get_id(); }
  // Only that thread may ask.
  std::chrono::nanoseconds elapsed();

 private:
  std::chrono::nanoseconds time_in_run_queue() const;

  std::thread::id thread_;
  Descriptor statistics_;
  std::chrono::steady_clock::time_point started_;
  std::chrono::nanoseconds queued_before_{};
  std::chrono::nanoseconds elapsed_{};
};

}  // namespace minimpi::os
