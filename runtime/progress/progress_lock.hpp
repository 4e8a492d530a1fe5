#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "runtime/os/background_thread.hpp"

namespace minimpi {

struct Presence;

// The one lock around a runtime. It is recursive, because callbacks call back in, and a thread that
// waits lets go of it.
//
// It is biased towards the thread that made it, which most programs make all their calls on. That
// thread only notes its depth with plain stores. Any other thread, the helper too, first takes the
// bias away, and pays for both sides with a memory barrier on all of the process's CPUs. The lock
// is then an ordinary one, until the home thread has had it to itself for a while.
class ProgressLock {
 public:
  // `on_leaving` runs, under the lock, before a thread leaves the library after note_work().
  ProgressLock(Presence& presence, std::function<void()> on_leaving);

  // Says that several of the program's threads may call at once.
  void enable() { enabled_ = true; }
  bool enabled() const { return enabled_; }
  // Counts the threads that wait as the program's do, but never send of their own accord.
  std::atomic<std::size_t>& progress_threads() { return progress_threads_; }

  void lock() {
    if (is_home_thread()) [[likely]] {
      const int depth = home_depth_.load(std::memory_order_relaxed);
      home_depth_.store(depth + 1, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (biased_.load(std::memory_order_acquire) || depth != 0) [[likely]] {
        return;
      }
      home_depth_.store(0, std::memory_order_release);
    }
    lock_unbiased();
  }

  void unlock() {
    const int depth = home_depth_.load(std::memory_order_relaxed);
    if (!is_home_thread() || depth == 0) [[unlikely]] {
      return unlock_unbiased();
    }
    if (has_new_work_ && depth == 1) run_on_leaving();
    home_depth_.store(depth - 1, std::memory_order_release);
  }

  // Whether another thread is waiting for the lock.
  bool contended() const { return contenders_.load(std::memory_order_relaxed) != 0; }

  // Lets go of the lock, however deeply this thread holds it, for as long as it lives.
  class Pause {
   public:
    explicit Pause(ProgressLock& lock);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    ProgressLock& lock_;
    int depth_ = 0;
  };

  // Notes that the holder may leave unfinished work behind.
  void note_work() { has_new_work_ = true; }
  void forget_work() { has_new_work_ = false; }

  // Notes that the holder did something that may end another thread's wait. Unlocking counts.
  void notify_waiters() {
    if (paused_ != 0) wake_paused();
  }
  unsigned notifications() const { return notifications_; }
  // How many ordinary holds have ended. A Pause ends none.
  unsigned holds() const { return holds_; }

  // Has the watchers polled soon: by a thread that waits, or else by the helper. It needs no lock.
  void request_progress();
  // Counts operations that must go on although no peer may be waiting, such as a collective write
  // while all ranks compute. As long as there are any, the helper takes over when the rank leaves.
  int& background_operations() { return background_operations_; }

 private:
  static const void* this_thread() { return __builtin_thread_pointer(); }
  bool is_home_thread() const { return this_thread() == home_; }

  void lock_unbiased();
  void unlock_unbiased();
  void take_bias_away();
  void consider_bias();
  void run_on_leaving();
  void wake_paused();

  const void* const home_ = this_thread();
  std::atomic<int> home_depth_ = 0;  // of a hold by bias
  std::atomic<bool> biased_ = false;
  bool has_new_work_ = false;
  bool enabled_ = false;
  int paused_ = 0;
  int background_operations_ = 0;
  unsigned notifications_ = 0;
  std::atomic<int> contenders_ = 0;

  std::atomic<const void*> owner_ = nullptr;  // of an ordinary hold
  int depth_ = 0;
  unsigned holds_ = 0;
  unsigned home_streak_ = 0;  // ordinary holds in a row by the home thread

  Presence& presence_;
  std::function<void()> on_leaving_;
  std::atomic<bool> can_bias_ = false;
  std::atomic<std::size_t> progress_threads_ = 0;
  std::optional<os::BackgroundThread> registration_;
};

}  // namespace minimpi
