#pragma once

#include <atomic>
#include <thread>

namespace minimpi {

class Doorbell;

// The one lock around a runtime that several threads share. It is recursive, because callbacks
// call back in, and it costs one branch until it is enabled. A thread that waits lets go of it.
class ProgressLock {
 public:
  explicit ProgressLock(Doorbell& doorbell) : doorbell_(doorbell) {}

  // Call before a second thread uses the runtime, and not while holding the lock.
  void enable() { enabled_ = true; }
  bool enabled() const { return enabled_; }

  void lock() {
    if (enabled_) acquire();
  }
  void unlock() {
    if (enabled_) release();
  }

  bool contended() const { return contenders_.load(std::memory_order_relaxed) != 0; }

  // Lets go of the lock, however deeply it is held, for as long as it lives.
  class Pause {
   public:
    explicit Pause(ProgressLock& lock);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    ProgressLock& lock_;
    int depth_;
  };

  // Notes that the holder did something that may end another thread's wait. Unlocking counts.
  void notify_waiters() {
    if (paused_ != 0) wake_paused();
  }
  unsigned notifications() const { return notifications_; }
  // Has sleeping threads poll again, for a Watcher that has news. It needs no lock.
  void request_progress();

 private:
  void acquire();
  void release();
  void take_turn();
  void wake_paused();

  Doorbell& doorbell_;
  bool enabled_ = false;
  std::atomic<std::thread::id> owner_{};
  std::atomic<int> contenders_ = 0;
  int depth_ = 0;
  int paused_ = 0;
  unsigned notifications_ = 0;
};

}  // namespace minimpi
