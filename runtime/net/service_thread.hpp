#pragma once

#include <exception>
#include <optional>

#include "runtime/net/event_loop.hpp"
#include "runtime/os/background_thread.hpp"

namespace minimpi {

// An event loop with a thread of its own, on which a rank makes connections, keeps timers and hears
// its launcher. It takes no signals and is normally asleep; messages do not pass through it.
class ServiceThread final : public EventLoop {
 public:
  using Work = Callback;
  using OnFailure = std::function<void(const std::exception&)>;

  ServiceThread();
  ~ServiceThread() override { stop(); }

  // Any other thread may call these three.

  // What the work throws is thrown to the caller.
  void call(const Callback& work) override;
  // Calls `on_readable` whenever the descriptor is, until it returns false. The descriptor stays
  // the caller's, and becomes nonblocking.
  void watch(int descriptor, const std::function<bool()>& on_readable);
  // What any other callback throws goes to this handler, if there is one, and the loop goes on.
  void on_failure(OnFailure handler);

  // Once this returns, no callback runs again.
  void stop();

 private:
  void serve();

  OnFailure on_failure_;
  std::optional<os::BackgroundThread> thread_;
};

}  // namespace minimpi
