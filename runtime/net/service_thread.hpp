#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace asio {
class io_context;
}

namespace minimpi {

// A runtime's one background thread: an Asio event loop for connections, timers and the control
// channel. It takes no signals and is normally asleep; messages do not pass through it.
// Any thread may call these, and the work runs on the service thread.
class ServiceThread {
 public:
  using Work = std::function<void()>;

  ServiceThread();
  ServiceThread(const ServiceThread&) = delete;
  ServiceThread& operator=(const ServiceThread&) = delete;
  ~ServiceThread();

  void post(Work work);
  // Waits until the work is done.
  void call(const Work& work);
  void after(std::chrono::microseconds delay, Work work);
  // Calls `on_readable` whenever the descriptor is, until it returns false. The descriptor stays
  // the caller's, and becomes non-blocking.
  void watch(int descriptor, std::function<bool()> on_readable);

  // Once this returns, no work runs again.
  void stop();

  asio::io_context& context();

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace minimpi
