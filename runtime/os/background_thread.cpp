#include "runtime/os/background_thread.hpp"

#include <pthread.h>

#include <atomic>
#include <system_error>

#include "runtime/os/machine.hpp"

namespace minimpi::os {
namespace {

constinit std::atomic<std::size_t> running_background_threads = 0;

}  // namespace

BackgroundThread::BackgroundThread(const char* name, std::function<void()> body) try {
  const SignalsBlocked inherited;
  thread_ = std::jthread([name, work = std::move(body)] {
    ++running_background_threads;
    ::pthread_setname_np(::pthread_self(), name);
    work();
    --running_background_threads;
  });
} catch (const std::system_error& error) {
  throw std::system_error(error.code(), "cannot start a thread (see ulimit -u and -v)");
}

std::size_t BackgroundThread::count() { return running_background_threads; }

}  // namespace minimpi::os
