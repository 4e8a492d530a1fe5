#include "runtime/os/stopwatch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace minimpi::os {

void Stopwatch::start() {
  if (!times_this_thread()) {
    thread_ = std::this_thread::get_id();
    statistics_ = Descriptor(::open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
  }
  elapsed_ = {};
  queued_before_ = time_in_run_queue();
  started_ = std::chrono::steady_clock::now();
}

std::chrono::nanoseconds Stopwatch::elapsed() {
  // Losing the CPU and getting it back takes longer than this, and asking the kernel nearly so.
  constexpr std::chrono::microseconds kUninterrupted{2};
  std::chrono::nanoseconds time = std::chrono::steady_clock::now() - started_;
  if (time > kUninterrupted) time -= time_in_run_queue() - queued_before_;
  return elapsed_ = std::max(elapsed_, time);
}

// The second number in the file; 0 if the kernel keeps no such file.
std::chrono::nanoseconds Stopwatch::time_in_run_queue() const {
  std::array<char, 80> text{};
  if (::pread(statistics_.get(), text.data(), text.size() - 1, 0) <= 0) return {};
  char* after_cpu_time = nullptr;
  std::strtoll(text.data(), &after_cpu_time, 10);
  return std::chrono::nanoseconds(std::strtoll(after_cpu_time, nullptr, 10));
}

}  // namespace minimpi::os
