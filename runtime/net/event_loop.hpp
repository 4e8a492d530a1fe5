#pragma once

// The event loop of minirun, of its agents and of each rank's service thread: an Asio io_context,
// wrapped so that its users need not compile Asio. No callback runs after its Timer or Watch is
// gone.

#include <chrono>
#include <functional>
#include <memory>

#include "runtime/os/descriptor.hpp"

namespace asio {
class io_context;
}

namespace minimpi {

using Callback = std::function<void()>;
using Milliseconds = std::chrono::milliseconds;

class EventLoop {
 public:
  EventLoop();
  virtual ~EventLoop();

  // Runs callbacks until stop(), or until one throws.
  void run();
  // Runs one callback, unless none becomes due in that time.
  void run_one(std::chrono::nanoseconds longest);
  void stop();

  // Any thread may call these. They have the work done on the thread that runs the loop.
  void post(Callback work);
  void after(std::chrono::microseconds delay, Callback work);

  // Does work that must not run at the same time as a callback, and returns when it is done. A
  // plain loop is run by the thread that owns it, so there is nothing to wait for.
  virtual void call(const Callback& work) { work(); }

  asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<asio::io_context> context_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);

  // Replaces whatever was pending.
  void start(Milliseconds delay, Callback callback);
  void cancel();
  bool pending() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Owns a descriptor, makes it nonblocking, and tells when it is ready. Each request is answered
// once. Copies share the descriptor, until the last of them is closed.
class Watch {
 public:
  Watch() = default;
  Watch(EventLoop& loop, os::Descriptor descriptor);

  explicit operator bool() const { return state_ != nullptr; }
  int descriptor() const;
  void close() { state_.reset(); }

  void when_readable(Callback callback);
  void when_writable(Callback callback);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace minimpi
