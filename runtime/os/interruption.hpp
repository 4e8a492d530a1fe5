#pragma once

#include <chrono>

namespace minimpi::os {

// An interpreter only notes a signal, and runs its handler later, on the main thread. So that it
// can do so during a long call, the waits within the life of an Interruption ask it now and then
// whether to give up. A call that ends sooner asks nothing.
class Interruption {
 public:
  using Check = int (*)();
  static constexpr std::chrono::milliseconds kInterval{20};

  // With a null check, nothing is interrupted.
  explicit Interruption(Check check);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // The rest are about the calling thread's innermost one.

  static bool possible();
  static bool is_due();
  // Runs the check if it is due, and returns whether it has just said to give up. The check may
  // call the library, so let go of the progress lock first.
  static bool poll();
  static bool requested();

 private:
  Check check_;
  Interruption* outer_;
  std::chrono::steady_clock::time_point due_;  // set by the first wait
  bool requested_ = false;
};

}  // namespace minimpi::os
