#pragma once

#include <optional>

#include "runtime/engine.hpp"
#include "runtime/os/background_thread.hpp"
#include "runtime/progress/presence.hpp"
#include "runtime/progress/progress_lock.hpp"

namespace minimpi {

// Makes progress for a rank that is computing, when a peer waits for it.
//
// A rank that leaves the library with work unfinished says so in its Presence. A peer that has
// waited a while wakes this thread, which takes the lock, moves what it can, and then has the
// rank's doorbell forwarded to it until the rank is back. Unless somebody calls, it never runs.
class HelperThread {
 public:
  // What the helper does, under the lock.
  class Progress {
   public:
    // Returns whether anything moved.
    virtual bool help() = 0;
    // Gets ready for the doorbell, and returns the work that it could ring for.
    virtual Work prepare_to_rest() = 0;
    // Sees whether those whom this rank waits for in turn have gone, or need their helpers called.
    virtual void pass_call_on() = 0;

   protected:
    ~Progress() = default;
  };

  HelperThread(Progress& progress, Presence& presence, ProgressLock& lock)
      : progress_(progress), presence_(presence), lock_(lock) {}
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  ~HelperThread() { stop(); }

  // The rank leaves the library, with this work unfinished.
  void on_rank_leaving(Work work);
  // The rank is about to make progress itself.
  void on_rank_returning() {
    if (rank_is_away_.load(std::memory_order_relaxed)) hand_back();
  }
  // After it, the thread never runs again.
  void stop();

 private:
  bool start();
  void hand_back();
  void end_absence();
  void run(std::uint32_t wakes_seen);
  bool work_until_idle(bool called);

  Progress& progress_;
  Presence& presence_;
  ProgressLock& lock_;
  std::atomic<bool> rank_is_away_ = false;
  bool may_start_ = true;
  Work forwarded_for_ = 0;  // nonzero while the doorbell may be forwarded
  std::atomic<bool> stopping_ = false;
  std::optional<os::BackgroundThread> thread_;
};

}  // namespace minimpi
