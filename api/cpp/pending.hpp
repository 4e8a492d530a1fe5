#pragma once

#include <exception>
#include <functional>
#include <minimpi/limit.hpp>

#include "api/cpp/cause.hpp"
#include "runtime/engine.hpp"

namespace minimpi::embed {

class GroupState;
class Member;

// What an operation depends on, and so which failures end it.
struct Scope {
  enum class Kind : std::uint8_t { message, collective, shrink };

  static Scope collective() { return {Kind::collective}; }
  // `peer` is a rank of the job. A receive changes it from kAnySource when it has matched.
  static Scope message(const Rank& peer) { return {Kind::message, &peer}; }

  Kind kind;
  const Rank* peer = nullptr;
};

// An operation that has to wait, and what may cut that short: its limit, and the troubles of its
// group. It is in its group's list until it ends. Use it under the lock.
class Pending : public Hook<Pending> {
 public:
  Pending(GroupState& group, Scope scope) : group_(group), scope_(scope) {}
  virtual ~Pending();

  // Starts the wait, which may end at once.
  void enlist(const Limit& limit);
  // Makes progress until it has ended.
  void wait();
  bool done() const { return !linked(); }
  const std::exception_ptr& error() const { return error_; }
  bool is_collective() const { return scope_.kind == Scope::Kind::collective; }

  void move_to_background();
  void when_done(std::function<void()> callback);

  // Ends it if it cannot finish. Returns when to look again.
  virtual Clock::time_point inspect(Clock::time_point now);
  virtual void cancel();
  // Even if its message has just arrived, and a listener is about to hear of it.
  void cancel_now();
  void finish(std::exception_ptr error = nullptr);

  // Whether it has succeeded, though finish() is yet to be called.
  virtual bool has_arrived() const { return false; }

 protected:
  // Lets go of the caller's buffers.
  virtual void withdraw() {}
  void fail(const Cause& cause);

  GroupState& group_;
  Clock::time_point started_;
  Clock::time_point deadline_ = Clock::time_point::max();
  std::stop_token stop_;

 private:
  struct StopAlarm {
    Member& member;
    void operator()() const noexcept;
  };

  void delist();
  void expire(Clock::time_point now);
  Clock::duration time_for_roll_call() const;

  Scope scope_;
  std::optional<Clock::time_point> roll_called_;
  std::optional<std::stop_callback<StopAlarm>> stop_alarm_;
  bool in_background_ = false;
  std::exception_ptr error_;
  std::function<void()> callback_;
};

}  // namespace minimpi::embed
