#pragma once

#include <coroutine>

#include "collectives/context.hpp"

namespace minimpi::shared {

// Runs the collectives in flight on one team one at a time, in the order in which they came. All
// ranks initiate collectives in one order, so none then waits for a call that its peers have queued
// behind another.
class CallQueue {
 public:
  // A call's position in the queue. Destroying it lets the next call run.
  class Entry final : public Hook<Entry>, private Watcher {
   public:
    Entry(CallQueue& queue, Context& ctx) : queue_(queue), ctx_(ctx) {
      queue.entries_.push_back(*this);
    }
    ~Entry() {
      if (Watcher::linked()) Watcher::unlink();
      List<Entry>::remove(*this);
      queue_.schedule_first();
    }

    struct Wait {
      bool await_ready() const {
        return !entry.queue_.held_ && entry.queue_.entries_.first() == &entry;
      }
      void await_suspend(std::coroutine_handle<> waiter) const { entry.waiter_ = waiter; }
      void await_resume() const {}

      Entry& entry;
    };

    // Waits until the entries before this one have been destroyed.
    Wait front() { return {*this}; }

   private:
    friend CallQueue;

    // The engine resumes the call, so that a long queue does not become a deep stack.
    void schedule() {
      if (waiter_ && !Watcher::linked()) ctx_.engine().watch(*this);
    }
    bool poll() override {
      if (!ctx_.may_resume()) return false;
      Watcher::unlink();
      std::exchange(waiter_, nullptr).resume();
      return true;
    }

    CallQueue& queue_;
    Context& ctx_;
    std::coroutine_handle<> waiter_;
  };

  // A call that finds the queue idle needs no entry: it holds the queue until it is done.
  bool idle() const { return !held_ && entries_.empty(); }
  void hold() { held_ = true; }
  void release() {
    held_ = false;
    schedule_first();
  }

 private:
  void schedule_first() {
    if (!held_ && !entries_.empty()) entries_.first()->schedule();
  }

  List<Entry> entries_;
  bool held_ = false;
};

}  // namespace minimpi::shared
