#pragma once

#include <exception>
#include <functional>

#include "collectives/context.hpp"

namespace minimpi {

// Null, or why a collective on this communicator must stop waiting.
std::exception_ptr failure_in(const Communicator& comm);

// The blocking form. If it throws, nothing of it is still posted.
void run(Team& team, const Call& call);

// Makes progress until the task is done, or gives it up by throwing.
class Waiter {
 public:
  virtual void wait_for(const Task& task) = 0;

 protected:
  ~Waiter() = default;
};

// The blocking form, for a caller with its own reasons to stop waiting.
void run(Team& team, const Call& call, Waiter& waiter);

// The nonblocking and persistent forms. It advances whenever the engine makes progress. What the
// call refers to must outlive it. It is linked into its workspace's list while it waits.
class Execution : public Hook<Execution> {
 public:
  enum class Form { once, persistent };

  // Takes the collective's place in the team's order, and chooses its algorithm.
  Execution(Team& team, const Call& call, Form form = Form::once);
  ~Execution() { stop(); }

  // A persistent one may be started again whenever it is done.
  void start();
  bool done() const { return !linked(); }
  // How it ended, once done: null, or what check() throws.
  std::exception_ptr error() const { return error_; }
  void check() const {
    ctx_.note(Context::Milestone::completed);
    if (error_) std::rethrow_exception(error_);
  }
  // While this holds, another thread has let go of the lock in the middle of the collective, which
  // must be neither withdrawn nor destroyed.
  bool in_user_function() const { return ctx_.in_user_function(); }
  // Ends it now with this error, whatever the peers do. Its buffers are never touched again.
  void withdraw(std::exception_ptr error);

  // Called from progress when it ends, unless it was done as start() returned or its owner withdrew
  // it. The callback may destroy the execution.
  void when_done(std::function<void()> callback) { callback_ = std::move(callback); }

 private:
  friend Workspace;

  static Task follow(Context& ctx, Execution& self);
  void stop();
  void notify() const;

  Call call_;
  Context ctx_;
  Procedure procedure_;
  Task task_;
  Task follower_;
  std::exception_ptr error_;
  std::function<void()> callback_;
};

}  // namespace minimpi
