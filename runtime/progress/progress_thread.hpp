#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "runtime/engine.hpp"
#include "runtime/progress/doorbell.hpp"
#include "runtime/progress/progress_lock.hpp"

namespace minimpi {

// Makes progress while the program is busy elsewhere, and stands back while the program's own
// threads are in the library. It takes no signals.
class ProgressThread {
 public:
  // Runs under the lock before each wait, and says when to run again at the latest. Nothing parks
  // the thread until the next nudge().
  using Duty = std::function<std::optional<Clock::time_point>()>;

  // Runs under the lock, in the handler of any exception from the duty or the engine. It must not
  // throw. The thread then goes on.
  using OnException = std::function<void()>;

  // The lock must be enabled. Without a duty, the thread is never parked.
  ProgressThread(Engine& engine, ProgressLock& lock, Duty duty = {}, OnException on_exception = {});
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread();

  // Says that the program has left work to this thread. Hold the lock.
  void nudge() {
    nudged_ = true;
    bell_.ring();
  }

 private:
  void run();
  void rest(Clock::duration longest);

  Engine& engine_;
  ProgressLock& lock_;
  Duty duty_;
  OnException on_exception_;
  Doorbell bell_;
  bool nudged_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace minimpi
