#pragma once

#include <coroutine>

#include "runtime/engine.hpp"

namespace minimpi::shared {

// Lets calls through one at a time, in the order in which they came. Ranks initiate collectives in
// one order, so none then waits for a call that its peers have queued behind another.
class Queue {
 public:
  class Place final : public Hook<Place>, private Watcher {
   public:
    Place(Queue& queue, Engine& engine) : queue_(queue), engine_(engine) {
      queue.places_.push_back(*this);
    }
    ~Place() {
      if (Watcher::linked()) Watcher::unlink();
      List<Place>::remove(*this);
      queue_.call_next();
    }

    struct Wait {
      bool await_ready() const {
        return !place.queue_.held_ && place.queue_.places_.first() == &place;
      }
      void await_suspend(std::coroutine_handle<> waiter) const { place.waiter_ = waiter; }
      void await_resume() const {}

      Place& place;
    };

    // Waits until the places before this one have been destroyed.
    Wait front() { return {*this}; }

   private:
    friend Queue;

    // Progress resumes it, so that a long queue does not become a deep stack.
    void call() {
      if (waiter_ && !Watcher::linked()) engine_.watch(*this);
    }
    bool poll() override {
      Watcher::unlink();
      std::exchange(waiter_, nullptr).resume();
      return true;
    }

    Queue& queue_;
    Engine& engine_;
    std::coroutine_handle<> waiter_;
  };

  // A call that finds the queue idle needs no place: it holds the queue until it is done.
  bool idle() const { return !held_ && places_.empty(); }
  void hold() { held_ = true; }
  void release() {
    held_ = false;
    call_next();
  }

 private:
  void call_next() {
    if (!held_ && !places_.empty()) places_.first()->call();
  }

  List<Place> places_;
  bool held_ = false;
};

}  // namespace minimpi::shared
