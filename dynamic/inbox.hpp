#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "collectives/execution.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::dynamic {

// A queue from any thread to a rank, which goes on making progress while it waits for an item.
template <class Item>
class Inbox {
 public:
  explicit Inbox(Runtime& runtime) : runtime_(runtime) {}

  void push(Item item) {
    {
      const std::lock_guard lock(mutex_);
      items_.push_back(std::move(item));
      has_items_ = true;
    }
    runtime_.lock().request_progress();
  }

  // Call it under the runtime's lock. A rank that waits on behalf of a `group` fails as the others'
  // collective does: when that is revoked, or a member dies.
  std::optional<Item> pop(const Communicator* group, Clock::time_point deadline) {
    Engine& engine = runtime_.world().engine();
    while (!has_items_) {
      if (const auto failure = group ? failure_in(*group) : nullptr)
        std::rethrow_exception(failure);
      Wait wait(has_items_);
      engine.watch(wait);
      if (!engine.await_progress(deadline) && !has_items_) return std::nullopt;
    }
    const std::lock_guard lock(mutex_);
    std::optional<Item> item(std::move(items_.front()));
    items_.pop_front();
    has_items_ = !items_.empty();
    return item;
  }

  Item pop(const Communicator* group = nullptr) { return pop(group, kNever).value(); }

 private:
  class Wait final : public Watcher {
   public:
    explicit Wait(const std::atomic<bool>& is_over) : is_over_(is_over) {}
    ~Wait() {
      if (linked()) unlink();
    }

    bool poll() override {
      if (!is_over_) return false;
      unlink();
      return true;
    }
    // What it waits for lies outside the job, so this is no deadlock.
    bool is_working() const override { return true; }

   private:
    const std::atomic<bool>& is_over_;
  };

  Runtime& runtime_;
  std::mutex mutex_;
  std::deque<Item> items_;
  std::atomic<bool> has_items_ = false;
};

}  // namespace minimpi::dynamic
