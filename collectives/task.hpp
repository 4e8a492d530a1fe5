#pragma once

#include <coroutine>
#include <cstring>
#include <exception>
#include <utility>

#include "runtime/support/pool.hpp"

namespace minimpi {

class Context;
inline Pool& pool_of(Context& ctx);

// A running coroutine whose first parameter is a Context, which lends the memory for its frame. It
// starts when called and goes on until it must wait, so two tasks run side by side until they are
// awaited. Destroying an unfinished task withdraws whatever it has posted.
//
// References among its parameters must outlive it. GCC 12 mishandles temporaries with destructors
// around `co_await`, and copies array elements, so give those names; await once in a statement.
class [[nodiscard]] Task {
 public:
  class promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  class promise_type {
    struct Unused {
      Unused() = default;
      template <class T>
      Unused(const T&) {}  // NOLINT(google-explicit-constructor)
    };

    struct Finish : std::suspend_always {
      // Only a task that has really waited has a waiter, so the stack stays as shallow as the
      // nesting. The waiter may destroy this frame.
      static void await_suspend(Handle self) noexcept {
        if (const auto waiter = self.promise().waiter_) waiter.resume();
      }
    };

   public:
    // A frame is followed by the address of its pool.
    static void* operator new (std::size_t size, Context& ctx, Unused = {}, Unused = {},
                               Unused = {}, Unused = {}, Unused = {}, Unused = {}, Unused = {}) {
      Pool* pool = &pool_of(ctx);
      auto* frame = static_cast<std::byte*>(pool->take(size + sizeof(void*)));
      std::memcpy(frame + size, &pool, sizeof(void*));
      return frame;
    }
    static void operator delete(void* frame, std::size_t size) {
      Pool* pool = nullptr;
      std::memcpy(&pool, static_cast<std::byte*>(frame) + size, sizeof(void*));
      pool->give(frame, size + sizeof(void*));
    }

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static Finish final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { error_ = std::current_exception(); }

   private:
    friend Task;
    std::coroutine_handle<> waiter_;
    std::exception_ptr error_;
  };

  // A task with nothing to do.
  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool done() const { return !handle_ || handle_.done(); }
  // What a finished task threw, or null.
  std::exception_ptr error() const { return handle_ ? handle_.promise().error_ : nullptr; }

  bool await_ready() const { return done(); }
  void await_suspend(std::coroutine_handle<> waiter) const { handle_.promise().waiter_ = waiter; }
  void await_resume() const {
    if (handle_ && handle_.promise().error_) [[unlikely]] {
      std::rethrow_exception(handle_.promise().error_);
    }
  }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace minimpi
