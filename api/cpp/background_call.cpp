#include "api/cpp/background_call.hpp"

#include "api/cpp/enrolment.hpp"
#include "runtime/os/interruption.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::embed {

BackgroundCall::BackgroundCall(std::shared_ptr<GroupState> previous, Work work,
                               const std::stop_token& stop)
    : on_stop_(stop, Stopper{stop_}), previous_(std::move(previous)) {
  const os::SignalsBlocked inherited;
  thread_ = std::thread([this, own = std::move(work)]() mutable { run(own); });
}

// A callback may be the last owner of its request, and goes as the thread's last act.
BackgroundCall::~BackgroundCall() {
  cancel();
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

void BackgroundCall::run(Work& work) {
  std::shared_ptr<GroupState> result;
  std::exception_ptr error;
  try {
    result = work(stop_.get_token());
  } catch (...) {
    error = std::current_exception();
  }
  work = nullptr;
  if (error) previous_.reset();
  std::function<void()> callback;
  std::unique_lock lock(mutex_);
  result_ = std::move(result);
  error_ = std::move(error);
  done_ = true;
  ended_.notify_all();
  callback.swap(callback_);
  while (callback) try {
      lock.unlock();
      return callback();
    } catch (const std::bad_alloc&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      lock.lock();
    } catch (...) {
      lock.lock();
      if (!error_) error_ = std::current_exception();
      return;
    }
}

bool BackgroundCall::done() const {
  const std::lock_guard lock(mutex_);
  return done_;
}

std::exception_ptr BackgroundCall::wait() const {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return done_; });
  return error_;
}

std::exception_ptr BackgroundCall::wait_unless_interrupted() {
  while (os::Interruption::possible()) {
    std::unique_lock lock(mutex_);
    if (ended_.wait_for(lock, os::Interruption::kInterval, [this] { return done_; })) break;
    lock.unlock();
    if (os::Interruption::poll()) cancel();
  }
  return wait();
}

void BackgroundCall::cancel() {
  stop_.request_stop();
  wait();
}

void BackgroundCall::when_done(std::function<void()> callback) {
  std::unique_lock lock(mutex_);
  if (!done_) return callback_.swap(callback);
  lock.unlock();
  callback();
}

Group BackgroundCall::take_result() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<GroupState> previous = std::move(previous_);
  const std::shared_ptr<GroupState> next = std::move(result_);
  lock.unlock();
  return replace_group(previous, next);
}

Request<Group> start_in_background(std::shared_ptr<GroupState> previous, BackgroundCall::Work work,
                                   const std::stop_token& stop) {
  auto call = std::make_unique<BackgroundCall>(std::move(previous), std::move(work), stop);
  auto take = [running = call.get()] { return running->take_result(); };
  return {AnyRequest(std::move(call)), std::move(take)};
}

}  // namespace minimpi::embed
