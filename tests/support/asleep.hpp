#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

// For tests that act once the others have begun to wait. A pause would only make that likely.
namespace minimpi::testing {

// The calling thread does not count, and nor does one that has just ended.
inline bool is_asleep(pid_t process) {
  const std::string caller = std::to_string(::syscall(SYS_gettid));
  const std::string threads = "/proc/" + std::to_string(process) + "/task";
  for (const auto& thread : std::filesystem::directory_iterator(threads)) {
    if (thread.path().filename() == caller) continue;
    std::ifstream file(thread.path() / "stat");
    std::string status;
    if (std::getline(file, status) && status.find(") S ") == std::string::npos) return false;
  }
  return true;
}

// Returns once all other threads of these processes sleep. The caller never sleeps meanwhile.
inline void await_asleep(const std::vector<pid_t>& processes = {::getpid()}) {
  // One look could miss a thread that wakes another and then sleeps itself.
  constexpr int kLooksInARow = 3;
  for (int looks = 0; looks < kLooksInARow; std::this_thread::yield()) {
    looks = std::ranges::all_of(processes, is_asleep) ? looks + 1 : 0;
  }
}

}  // namespace minimpi::testing
