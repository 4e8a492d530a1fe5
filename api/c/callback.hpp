#pragma once

#include <optional>

#include "api/c/error.hpp"
#include "runtime/progress/progress_lock.hpp"

namespace minimpi::c {

// Lets go of the lock while the program's own code runs. That code may wait for another thread,
// as Python's does for its interpreter, and the other thread may be about to make a call.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  int startup_depth_ = 0;
  std::optional<ProgressLock::Pause> pause_;
};

// Calls one of the program's callbacks, unless it is null, and passes on the code that it returns.
template <class Function, class... Args>
void run_callback(const char* name, Function* function, Args... args) {
  if (function == nullptr) return;
  const int code = (Unlocked(), function(args...));
  if (code != MPI_SUCCESS) reject(code, "the program's {} callback returned {}", name, code);
}

}  // namespace minimpi::c
