#include "runtime/net/service_thread.hpp"

#include <future>

#include "runtime/os/channels.hpp"
#include "runtime/os/fork.hpp"

namespace minimpi {
namespace {

// The pending request holds a copy of the watch, which keeps it open.
void await_readable(Watch watch, const std::function<bool()>& on_readable) {
  watch.when_readable([watch, on_readable] {
    if (on_readable()) await_readable(watch, on_readable);
  });
}

}  // namespace

ServiceThread::ServiceThread() {
  thread_.emplace("minimpi-service", [this] { serve(); });
}

// An exception that left the thread would end the process, which may be somebody's service.
void ServiceThread::serve() {
  while (true) {
    try {
      return run();
    } catch (const std::exception& error) {
      try {
        if (on_failure_) on_failure_(error);
      } catch (const std::exception&) {  // The handler has failed too: there is nobody to tell.
      }
    }
  }
}

void ServiceThread::stop() {
  EventLoop::stop();
  thread_.reset();
}

void ServiceThread::call(const Callback& work) {
  if (!thread_) return work();
  const auto task = std::make_shared<std::packaged_task<void()>>(work);
  std::future<void> done = task->get_future();
  post([task] { (*task)(); });
  done.get();
}

void ServiceThread::watch(int descriptor, const std::function<bool()>& on_readable) {
  os::Descriptor copy =
      os::open_closed_on_fork([&] { return os::duplicate(descriptor).release(); });
  await_readable(Watch(*this, std::move(copy)), on_readable);
}

void ServiceThread::on_failure(OnFailure handler) {
  post([this, next = std::move(handler)] { on_failure_ = next; });
}

}  // namespace minimpi
