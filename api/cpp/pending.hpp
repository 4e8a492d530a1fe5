#pragma once

#include <exception>
#include <functional>
#include <minimpi/limit.hpp>
#include <minimpi/request.hpp>

#include "membership/cause.hpp"
#include "runtime/engine.hpp"

namespace minimpi::embed {

class GroupState;
class Member;
using membership::Cause;

// What an operation waits for, and so which failures end it.
struct Scope {
  enum class Kind : std::uint8_t { message, collective, shrink };

  // `number` is its place in the group's log of calls, if it has begun.
  static Scope collective(std::optional<std::uint64_t> number = {}) {
    return {Kind::collective, nullptr, number};
  }
  // `peer` is a rank of the job. A receive changes it from kAnySource when it has matched.
  static Scope message(const Rank& peer) { return {Kind::message, &peer}; }

  Kind kind;
  const Rank* peer = nullptr;
  std::optional<std::uint64_t> call_number = {};
};

// An operation that has to wait, and what may cut that short: its limit, and the failures in its
// group. It is in its group's list until it ends. Use it under the member's lock.
class Pending : public Hook<Pending>, public Hook<Member> {
 public:
  Pending(GroupState& group, Scope scope) : group_(group), scope_(scope) {}
  virtual ~Pending();

  // Starts the wait, which may end at once.
  void begin_waiting(const Limit& limit) noexcept;
  // Makes progress until it has ended.
  void wait();
  bool done() const { return !Hook<Pending>::linked(); }
  const std::exception_ptr& error() const { return error_; }
  virtual Status status() const { return {}; }

  // Leaves it to the progress thread.
  void move_to_background() noexcept;
  void when_done(std::function<void()> callback);
  // Runs the callback. If that runs out of memory, it returns false and will be tried again.
  bool call_back() noexcept;
  bool owes_callback() const { return Hook<Member>::linked(); }

  // Ends it if it cannot finish. Returns when to check again.
  virtual Clock::time_point check(Clock::time_point now);
  // Whether it has succeeded, though finish() is yet to be called.
  virtual bool has_arrived() const { return false; }
  // Whether another thread runs its operator, with the lock let go. It must not be ended meanwhile.
  virtual bool in_user_function() const { return false; }

  // The ways to end. cancel() lets one that has arrived succeed.
  void finish(std::exception_ptr error = nullptr) noexcept;
  void cancel() noexcept;
  // For a failure within this member, of which the others know nothing yet.
  void abort(std::exception_ptr error) noexcept;

 protected:
  // Lets go of the caller's buffers, and of whatever the other members expect of it.
  virtual void withdraw() {}
  void fail(const Cause& cause) noexcept;

  GroupState& group_;
  Scope scope_;
  Clock::time_point started_;
  Clock::time_point deadline_ = kNever;
  std::stop_token stop_;

 private:
  struct OnStop {
    Member& member;
    void operator()() const noexcept;
  };

  bool is_collective() const { return scope_.kind == Scope::Kind::collective; }
  void cancel_if_interrupted();
  void stop_waiting() noexcept;
  void withdraw_with(std::exception_ptr error) noexcept;
  void expire(Clock::time_point now);
  Clock::time_point call_roll_when_due(Clock::time_point now);
  Clock::time_point compare_calls_when_due(Clock::time_point now);
  Clock::duration time_for_roll_call() const;

  std::optional<Clock::time_point> roll_called_;
  std::optional<std::stop_callback<OnStop>> on_stop_;
  bool calls_compared_ = false;
  bool in_background_ = false;
  std::exception_ptr error_;
  std::function<void()> callback_;
};

}  // namespace minimpi::embed
