#include "runtime/net/event_loop.hpp"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <utility>

namespace minimpi {

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {
  // Makes Asio open its descriptors now, when a failure can still be thrown to the caller.
  const asio::steady_timer first_user(*context_);
}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
  context_->get_executor().on_work_started();  // so that having nothing to do does not end it
  context_->run();
}

void EventLoop::run_one(std::chrono::nanoseconds longest) {
  context_->get_executor().on_work_started();
  context_->run_one_for(longest);
}

void EventLoop::stop() { context_->stop(); }

void EventLoop::post(Callback work) { asio::post(*context_, std::move(work)); }

void EventLoop::after(std::chrono::microseconds delay, Callback work) {
  const auto timer = std::make_shared<asio::steady_timer>(*context_, delay);
  timer->async_wait([timer, due = std::move(work)](asio::error_code) { due(); });
}

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::steady_timer::rebind_executor<asio::io_context::executor_type>::other timer;
  Callback callback;
  unsigned generation = 0;  // an expiry that is already queued cannot be cancelled
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context())) {}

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

  asio::posix::basic_stream_descriptor<asio::io_context::executor_type> stream;
};

Watch::Watch(EventLoop& loop, os::Descriptor descriptor)
    : state_(std::make_shared<State>(loop.context(), descriptor.release())) {}

int Watch::descriptor() const { return state_->stream.native_handle(); }

void Watch::when_readable(Callback callback) {
  state_->wait(asio::posix::descriptor_base::wait_read, std::move(callback));
}

void Watch::when_writable(Callback callback) {
  state_->wait(asio::posix::descriptor_base::wait_write, std::move(callback));
}

}  // namespace minimpi
