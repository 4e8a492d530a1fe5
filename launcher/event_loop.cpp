#include "launcher/event_loop.hpp"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <utility>

namespace minimpi::launcher {

using Executor = asio::io_context::executor_type;

struct EventLoop::State {
  asio::io_context context{1};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto until_stopped = asio::make_work_guard(state_->context);
  state_->context.run();
}

void EventLoop::stop() { state_->context.stop(); }

void EventLoop::post(Callback callback) { asio::post(state_->context, std::move(callback)); }

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::steady_timer::rebind_executor<Executor>::other timer;
  Callback callback;
  unsigned generation = 0;  // an expiry that is already queued cannot be cancelled
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.state_->context)) {}

void Timer::start(Milliseconds delay, Callback callback) {
  state_->callback = std::move(callback);
  state_->timer.expires_after(delay);
  state_->timer.async_wait(
      [weak = std::weak_ptr(state_), generation = ++state_->generation](asio::error_code) {
        const auto state = weak.lock();
        if (state && state->generation == generation) std::exchange(state->callback, nullptr)();
      });
}

void Timer::cancel() {
  ++state_->generation;
  state_->callback = nullptr;
}

bool Timer::pending() const { return state_->callback != nullptr; }

struct Watch::State : std::enable_shared_from_this<State> {
  State(asio::io_context& context, int descriptor) : stream(context, descriptor) {
    stream.non_blocking(true);
  }

  // An error counts as readiness: the read or write that follows will meet it.
  void wait(asio::posix::descriptor_base::wait_type type, Callback callback) {
    stream.async_wait(type,
                      [weak = weak_from_this(), call = std::move(callback)](asio::error_code) {
                        if (!weak.expired()) call();
                      });
  }

  asio::posix::basic_stream_descriptor<Executor> stream;
};

Watch::Watch(EventLoop& loop, os::Descriptor descriptor)
    : state_(std::make_shared<State>(loop.state_->context, descriptor.release())) {}

int Watch::descriptor() const { return state_->stream.native_handle(); }

void Watch::when_readable(Callback callback) {
  state_->wait(asio::posix::descriptor_base::wait_read, std::move(callback));
}

void Watch::when_writable(Callback callback) {
  state_->wait(asio::posix::descriptor_base::wait_write, std::move(callback));
}

}  // namespace minimpi::launcher
