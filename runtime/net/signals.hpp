#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "runtime/net/event_loop.hpp"
#include "runtime/os/process.hpp"

namespace minimpi {

// Delivers signals as callbacks on the event loop. Make it before any thread starts.
class Signals {
 public:
  Signals(EventLoop& loop, const std::vector<int>& signals, std::function<void(int)> handler)
      : watch_(loop, os::catch_signals(signals)), handler_(std::move(handler)) {
    wait();
  }

  // Handles the signals that have arrived so far, without waiting for the loop.
  void drain() {
    while (const auto signal = os::next_signal(watch_.descriptor())) handler_(*signal);
  }

 private:
  void wait() {
    watch_.when_readable([this] {
      drain();
      wait();
    });
  }

  Watch watch_;
  std::function<void(int)> handler_;
};

}  // namespace minimpi
