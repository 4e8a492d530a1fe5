#include "runtime/progress/progress_thread.hpp"

#include <mutex>
#include <utility>

#include "runtime/os/machine.hpp"

namespace minimpi {

ProgressThread::ProgressThread(Engine& engine, ProgressLock& lock, Duty duty,
                               OnException on_exception)
    : engine_(engine), lock_(lock), duty_(std::move(duty)), on_exception_(std::move(on_exception)) {
  const os::SignalsBlocked inherited;
  thread_ = std::thread([this] { run(); });
  ++lock_.progress_threads();
}

ProgressThread::~ProgressThread() {
  const std::lock_guard hold(lock_);
  stopping_ = true;
  nudge();
  lock_.notify_waiters();
  const ProgressLock::Pause pause(lock_);
  thread_.join();
  --lock_.progress_threads();
}

void ProgressThread::run() {
  // Waiting beside a busy program would have every message wake this thread for nothing.
  constexpr std::chrono::microseconds kStandBack{250};
  const std::lock_guard hold(lock_);
  unsigned notifications_seen = lock_.notifications();
  while (!stopping_) {
    const bool program_is_busy = lock_.notifications() != notifications_seen;
    notifications_seen = lock_.notifications();
    const bool stand_back = !std::exchange(nudged_, false) && program_is_busy;
    try {
      const std::optional<Clock::time_point> until = duty_ ? duty_() : Clock::time_point::max();
      if (!until) {
        rest(Clock::duration::max());
      } else if (stand_back) {
        engine_.progress();
        rest(kStandBack);
      } else {
        engine_.await_progress(*until);
        if (lock_.contended()) rest({});
      }
    } catch (...) {
      if (!on_exception_) throw;
      on_exception_();
      rest(kStandBack);
    }
  }
}

void ProgressThread::rest(Clock::duration longest) {
  const std::uint32_t announcement = bell_.announce();
  const ProgressLock::Pause pause(lock_);
  bell_.sleep(announcement, longest);
}

}  // namespace minimpi
