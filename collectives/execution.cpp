#include "collectives/execution.hpp"

namespace minimpi {

// A rank that meets a dead peer gives up, and others may be waiting for that rank. So a collective
// that has to wait fails when any member has died, not only one that it talks to. It also fails
// when its context is revoked, which a wait on shared memory would not notice by itself.
std::exception_ptr failure_in(const Communicator& comm) {
  for (const Rank member : *comm.members()) {
    const Fault fate = comm.is_revoked() ? Fault::revoked : comm.engine().fate_of(member);
    if (fate == Fault::none || fate == Fault::peer_left) continue;
    try {
      throw_fate(member, fate);
    } catch (const Error&) {
      return std::current_exception();
    }
  }
  return nullptr;
}

namespace {

// What the algorithm threw, or else the error that it put off with fail_later().
std::exception_ptr outcome_of(const Task& task, Context& ctx) {
  std::exception_ptr late = std::exchange(ctx.late_error(), nullptr);
  std::exception_ptr thrown = task.error();
  return thrown ? thrown : late;
}

void wait_unless_it_fails(const Task& task, const Communicator& comm) {
  Engine& engine = comm.engine();
  unsigned failures_seen = 0;
  engine.wait_until([&] {
    if (task.done()) return true;
    if (engine.job().failures() != failures_seen) [[unlikely]] {
      failures_seen = engine.job().failures();
      if (const auto failure = failure_in(comm)) std::rethrow_exception(failure);
    }
    return false;
  });
}

template <class Wait>
void run_blocking(Team& team, const Call& call, Wait wait) {
  if (team.comm().is_revoked()) throw_fate(kAnySource, Fault::revoked);
  Context ctx(team, team.initiate(call, false), Context::Form::blocking);
  const Task task = ctx.choose(call)(ctx, call);
  wait(task);
  task.await_resume();
  if (ctx.late_error()) std::rethrow_exception(ctx.late_error());
}

}  // namespace

void run(Team& team, const Call& call) {
  run_blocking(team, call, [&](const Task& task) { wait_unless_it_fails(task, team.comm()); });
}

void run(Team& team, const Call& call, Waiter& waiter) {
  run_blocking(team, call, [&](const Task& task) { waiter.wait_for(task); });
}

Execution::Execution(Team& team, const Call& call, Form form)
    : call_(call),
      ctx_(team, team.initiate(call, form == Form::persistent),
           form == Form::persistent ? Context::Form::persistent : Context::Form::nonblocking),
      procedure_(ctx_.choose(call)) {}

void Execution::start() {
  stop();
  error_ = ctx_.comm().is_revoked() ? failure_in(ctx_.comm()) : nullptr;
  if (error_) return;
  ctx_.note(Context::Milestone::restarted);
  task_ = procedure_(ctx_, call_);
  if (task_.done()) {
    error_ = outcome_of(task_, ctx_);
    task_ = {};
    return;
  }
  try {
    follower_ = follow(ctx_, *this);
  } catch (const std::bad_alloc&) {
    stop();
    throw;
  }
  ctx_.team().workspace().supervise(*this);
}

// Waits for the algorithm to end, keeps its outcome, and calls the callback.
Task Execution::follow(Context& ctx, Execution& self) {
  struct TaskEnd : std::suspend_always {
    const Task& task;
    void await_suspend(std::coroutine_handle<> waiter) const { task.await_suspend(waiter); }
  };
  // The callback may destroy this frame, so it runs once the frame is suspended, for good.
  struct FinalNotice : std::suspend_always {
    const Execution& execution;
    void await_suspend(std::coroutine_handle<>) const { execution.notify(); }
  };
  const TaskEnd task_end{{}, self.task_};
  co_await task_end;
  self.error_ = outcome_of(self.task_, ctx);
  self.task_ = {};
  ctx.team().workspace().release(self);
  const FinalNotice notice{{}, self};
  co_await notice;
}

void Execution::withdraw(std::exception_ptr error) {
  if (done()) return;
  stop();
  ctx_.late_error() = nullptr;
  error_ = std::move(error);
}

void Execution::stop() {
  follower_ = {};
  task_ = {};
  if (linked()) ctx_.team().workspace().release(*this);
}

void Execution::notify() const {
  if (const auto callback = callback_) callback();
}

void Workspace::supervise(Execution& execution) {
  waiting_.push_back(execution);
  failures_seen_ = 0;
  if (!linked()) engine_.watch(*this);
}

void Workspace::release(Execution& execution) {
  List<Execution>::remove(execution);
  if (waiting_.empty()) unlink();
}

bool Workspace::poll() {
  if (engine_.job().failures() == failures_seen_) return false;
  bool seen_by_all = true;
  for (Execution* each = waiting_.first(); each != nullptr; each = waiting_.after(*each)) {
    if (each->in_user_function()) {
      seen_by_all = false;
    } else if (auto failure = failure_in(each->ctx_.comm())) {
      each->withdraw(std::move(failure));
      each->notify();
      return true;  // The callback may have changed the list; the next poll takes the rest.
    }
  }
  if (seen_by_all) failures_seen_ = engine_.job().failures();
  return false;
}

}  // namespace minimpi
