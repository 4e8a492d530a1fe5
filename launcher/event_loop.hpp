#pragma once

// The little of Asio that minirun needs, kept behind one translation unit. No callback runs after
// its Timer or Watch is gone.

#include <chrono>
#include <functional>
#include <memory>

#include "runtime/os/descriptor.hpp"

namespace minimpi::launcher {

using Callback = std::function<void()>;
using Milliseconds = std::chrono::milliseconds;

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Runs callbacks until stop(), or until one throws.
  void run();
  void stop();
  // Any thread may call it.
  void post(Callback callback);

 private:
  friend class Timer;
  friend class Watch;
  struct State;
  std::unique_ptr<State> state_;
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

// Owns a descriptor, and makes it nonblocking. Each request is answered once.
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

}  // namespace minimpi::launcher
