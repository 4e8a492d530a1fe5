#include "api/cpp/pending.hpp"

#include "api/cpp/group_state.hpp"
#include "runtime/os/interruption.hpp"

namespace minimpi::embed {

void Pending::OnStop::operator()() const noexcept { member.note_stop_request(); }

Pending::~Pending() {
  stop_waiting();
  if (Hook<Member>::linked()) Hook<Member>::unlink();
}

void Pending::begin_waiting(const Limit& limit) noexcept {
  Member& member = group_.member();
  started_ = Clock::now();
  if (limit.deadline) {
    deadline_ = *limit.deadline;
  } else if (member.timeout()) {
    deadline_ = *Limit(*member.timeout()).deadline;
  }
  stop_ = limit.stop;
  if (stop_.stop_possible()) {
    member.count_stoppable(+1);
    on_stop_.emplace(stop_, OnStop{member});
  }
  if (is_collective()) group_.health().count_waiting_collectives(+1);
  if (scope_.kind == Scope::Kind::shrink) member.count_shrinks(+1);
  member.or_fail_operations([this] { group_.add(*this, started_); });
}

void Pending::stop_waiting() noexcept {
  if (done()) return;
  Hook<Pending>::unlink();
  Member& member = group_.member();
  if (is_collective()) group_.health().count_waiting_collectives(-1);
  if (scope_.kind == Scope::Kind::shrink) member.count_shrinks(-1);
  if (std::exchange(in_background_, false)) member.count_background(-1);
  if (!on_stop_) return;
  on_stop_.reset();
  member.count_stoppable(-1);
}

void Pending::wait() {
  Member& member = group_.member();
  Engine& engine = member.engine();
  const auto is_over = [&] { return done() || has_arrived(); };
  member.or_fail_operations([&] {
    if (!wait_briefly(engine, is_over)) {
      while (!is_over()) {
        cancel_if_interrupted();
        const Clock::time_point next = member.check_operations();
        if (!is_over()) engine.await_progress(next);
      }
    }
  });
}

void Pending::cancel_if_interrupted() {
  if (os::Interruption::is_due()) {
    const ProgressLock::Pause pause(group_.member().lock());
    os::Interruption::poll();
  }
  if (os::Interruption::requested() && !done() && !has_arrived()) group_.cancel_now(*this);
}

void Pending::move_to_background() noexcept try {
  if (done() || in_background_) return;
  group_.member().count_background(+1);
  in_background_ = true;
} catch (...) {  // The thread would not start.
  abort(group_.member().current_error());
}

void Pending::when_done(std::function<void()> callback) {
  move_to_background();
  if (done()) return callback();
  callback_ = std::move(callback);
}

bool Pending::call_back() noexcept {
  std::function<void()> callback = std::exchange(callback_, nullptr);
  try {
    if (callback) callback();
  } catch (const std::bad_alloc&) {
    callback_ = std::move(callback);
    group_.member().retry_callback(*this);
    return false;
  } catch (...) {
    if (!error_) error_ = group_.member().current_error();
  }
  return true;
}

void Pending::finish(std::exception_ptr error) noexcept {
  error_ = std::move(error);
  stop_waiting();
  group_.member().lock().notify_waiters();
  call_back();
}

void Pending::withdraw_with(std::exception_ptr error) noexcept {
  try {
    withdraw();
  } catch (...) {  // The peers were not told, and have their own limits.
  }
  finish(std::move(error));
}

void Pending::fail(const Cause& cause) noexcept { withdraw_with(group_.member().error_for(cause)); }

void Pending::cancel() noexcept {
  if (done() || has_arrived()) return;
  if (is_collective()) group_.give_up_collective();
  fail({Fault::cancelled});
}

void Pending::abort(std::exception_ptr error) noexcept {
  if (done()) return;
  if (is_collective()) group_.health().mark_broken({Member::fault_of(error), group_.comm().rank()});
  withdraw_with(std::move(error));
}

Clock::time_point Pending::check(Clock::time_point now) {
  // Another thread may yet take what has arrived, so it is looked at again.
  if (has_arrived()) return std::min(deadline_, now + std::chrono::milliseconds(1));
  if (in_user_function()) return now + std::chrono::milliseconds(1);
  if (const std::optional<Cause> obstacle = group_.obstacle(scope_)) {
    fail(*obstacle);
  } else if (stop_.stop_requested()) {
    cancel();
  } else if (now >= deadline_) {
    expire(now);
  }
  if (done()) return kNever;
  if (!is_collective()) return deadline_;
  return std::min({deadline_, compare_calls_when_due(now), call_roll_when_due(now)});
}

// Members whose calls differ wait for each other. Only a long wait pays for finding that out.
Clock::time_point Pending::compare_calls_when_due(Clock::time_point now) {
  if (calls_compared_ || !scope_.call_number) return kNever;
  const Clock::time_point due = group_.time_to_compare_calls(started_);
  if (now < due) return due;
  group_.compare_calls(*scope_.call_number, now);
  calls_compared_ = true;
  return kNever;
}

Clock::time_point Pending::call_roll_when_due(Clock::time_point now) {
  if (roll_called_ || deadline_ == kNever) return kNever;
  const Clock::time_point due = deadline_ - time_for_roll_call();
  if (now < due) return due;
  roll_called_ = group_.health().call_roll(now);
  return kNever;
}

// Long enough for a busy host to answer, and short enough for the answers to be recent.
Clock::duration Pending::time_for_roll_call() const {
  return std::clamp<Clock::duration>((deadline_ - started_) / 2, {}, std::chrono::seconds(1));
}

// A message blames its peer. A collective blames those that missed its roll call.
void Pending::expire(Clock::time_point now) {
  membership::GroupHealth& health = group_.health();
  if (!is_collective()) {
    const Cause cause{Fault::deadline, health.rank_of(*scope_.peer)};
    group_.note_timeout(cause);
    return fail(cause);
  }
  const bool had_time = roll_called_ && now - *roll_called_ >= time_for_roll_call() / 2;
  const Cause cause = had_time ? health.absent_since(*roll_called_) : Cause{Fault::deadline};
  health.mark_broken(cause);
  fail(cause);
}

}  // namespace minimpi::embed
