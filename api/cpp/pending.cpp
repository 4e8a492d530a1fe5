#include "api/cpp/pending.hpp"

#include "api/cpp/group_state.hpp"

namespace minimpi::embed {

void Pending::StopAlarm::operator()() const noexcept { member.note_stop_request(); }

Pending::~Pending() { delist(); }

void Pending::enlist(const Limit& limit) {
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
    stop_alarm_.emplace(stop_, StopAlarm{member});
  }
  group_.enlist(*this, started_);
}

void Pending::delist() {
  if (linked()) unlink();
  if (std::exchange(in_background_, false)) group_.member().count_background(-1);
  if (!stop_alarm_) return;
  stop_alarm_.reset();
  group_.member().count_stoppable(-1);
}

void Pending::wait() {
  Member& member = group_.member();
  Engine& engine = member.engine();
  const auto is_over = [&] { return done() || has_arrived(); };
  if (!wait_briefly(engine, is_over)) {
    for (Clock::time_point next = member.tend(); !is_over(); next = member.tend()) {
      engine.await_progress(next);
      if (is_over()) break;
    }
  }
}

void Pending::move_to_background() {
  if (done() || in_background_) return;
  group_.member().count_background(+1);
  in_background_ = true;
}

void Pending::when_done(std::function<void()> callback) {
  if (done()) return callback();
  move_to_background();
  callback_ = std::move(callback);
}

void Pending::finish(std::exception_ptr error) {
  error_ = std::move(error);
  delist();
  group_.member().lock().notify_waiters();
  if (const auto callback = std::exchange(callback_, nullptr)) callback();
}

void Pending::fail(const Cause& cause) {
  withdraw();
  finish(std::make_exception_ptr(cause.error()));
}

void Pending::cancel() {
  if (done() || has_arrived()) return;
  if (is_collective()) group_.give_up_collective();
  fail({Fault::cancelled});
}

void Pending::cancel_now() {
  cancel();
  if (!done()) group_.engine().progress();
  if (!done()) fail({Fault::cancelled});
}

// Long enough for a busy host to answer, and short enough for the answers to be recent.
Clock::duration Pending::time_for_roll_call() const {
  return std::clamp<Clock::duration>((deadline_ - started_) / 2, {}, std::chrono::seconds(1));
}

Clock::time_point Pending::inspect(Clock::time_point now) {
  // Another thread may yet take what has arrived, so it is looked at again.
  if (has_arrived()) return std::min(deadline_, now + std::chrono::milliseconds(1));
  if (const std::optional<Cause> obstacle = group_.obstacle(scope_)) {
    fail(*obstacle);
  } else if (stop_.stop_requested()) {
    cancel();
  } else if (now >= deadline_) {
    expire(now);
  }
  if (done() || deadline_ == Clock::time_point::max()) return Clock::time_point::max();
  if (!is_collective() || roll_called_) return deadline_;
  const Clock::time_point due = deadline_ - time_for_roll_call();
  if (now < due) return due;
  roll_called_ = group_.call_roll(now);
  return deadline_;
}

// The member that a collective waits for may itself be waiting, so a roll call says whom to blame.
void Pending::expire(Clock::time_point now) {
  if (!is_collective()) {
    const Cause cause{Fault::deadline, group_.rank_of(*scope_.peer)};
    group_.note_timeout(cause);
    return fail(cause);
  }
  const bool had_time = roll_called_ && now - *roll_called_ >= time_for_roll_call() / 2;
  const Cause cause = had_time ? group_.absent_since(*roll_called_) : Cause{Fault::deadline};
  group_.break_up(cause);
  fail(cause);
}

}  // namespace minimpi::embed
