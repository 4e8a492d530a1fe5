#pragma once

#include <atomic>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>

#include "runtime/engine.hpp"
#include "runtime/os/background_thread.hpp"
#include "runtime/progress/progress_lock.hpp"

namespace minimpi::io {

class DiskThread;

// Work that may wait for a disk, and so must not be done from the runtime's progress or under its
// lock. A coroutine hands it over and sleeps:
//
//   job.start([&] { file.write(offset, bytes); });
//   co_await job;
//
// For a nonblocking call a DiskThread does it. For a blocking one the waiting caller does.
class DiskJob final : private Watcher {
 public:
  // `thread` is null for a blocking call.
  DiskJob(Engine& engine, DiskThread* thread) : engine_(engine), thread_(thread) {}
  ~DiskJob();

  void start(std::function<void()> work);
  bool pending() const { return pending_.load(std::memory_order_acquire); }
  void run();
  // What the finished work threw, or null.
  const std::exception_ptr& error() const { return error_; }

  bool await_ready() const { return !pending(); }
  void await_suspend(std::coroutine_handle<> waiter);
  void await_resume() const {}

 private:
  bool poll() override;
  bool is_working() const override { return true; }

  Engine& engine_;
  DiskThread* thread_;
  std::function<void()> work_;
  std::exception_ptr error_;
  std::atomic<bool> pending_ = false;
  std::coroutine_handle<> waiter_;
};

// Does jobs in the order given. The thread starts with the first of them.
class DiskThread {
 public:
  explicit DiskThread(ProgressLock& lock) : progress_lock_(lock) {}
  ~DiskThread();

  void submit(DiskJob& job);

 private:
  void serve();

  ProgressLock& progress_lock_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<DiskJob*> queue_;
  bool stopping_ = false;
  std::optional<os::BackgroundThread> thread_;
};

}  // namespace minimpi::io
