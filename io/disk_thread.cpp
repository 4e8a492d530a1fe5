#include "io/disk_thread.hpp"

#include <thread>

namespace minimpi::io {

// A job is still pending here only if its call has failed for another reason.
DiskJob::~DiskJob() {
  while (thread_ != nullptr && pending()) std::this_thread::yield();
  if (linked()) unlink();
}

void DiskJob::start(std::function<void()> work) {
  work_ = std::move(work);
  error_ = nullptr;
  pending_ = true;
  if (thread_ == nullptr) return;
  try {
    thread_->submit(*this);
  } catch (const std::system_error&) {
    run();  // no thread can be started, so it is done without overlap
  }
}

void DiskJob::run() {
  try {
    work_();
  } catch (const std::exception&) {
    error_ = std::current_exception();
  }
  pending_.store(false, std::memory_order_release);
}

void DiskJob::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  engine_.watch(*this);
}

bool DiskJob::poll() {
  if (pending()) return false;
  unlink();
  waiter_.resume();
  return true;
}

DiskThread::~DiskThread() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_one();
}

void DiskThread::submit(DiskJob& job) {
  if (!thread_) thread_.emplace("minimpi-disk", [this] { serve(); });
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(&job);
  }
  changed_.notify_one();
}

void DiskThread::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    DiskJob* job = queue_.front();
    queue_.pop_front();
    lock.unlock();
    job->run();
    progress_lock_.request_progress();
    lock.lock();
  }
}

}  // namespace minimpi::io
