#pragma once

#include <coroutine>
#include <exception>
#include <thread>
#include <utility>

#include "collectives/catalogue.hpp"
#include "collectives/task.hpp"
#include "collectives/team.hpp"

namespace minimpi {

class Exchange;
class Transfer;
template <class Condition>
class Until;

// What an algorithm works with: its team, the tag of this one operation, and its parameters.
//
//   co_await ctx.recv(data, parent);
//   Batch sends(ctx);
//   for (const Rank child : children) sends.send(data, child);
//   co_await sends;
//
// Messages between two ranks match in the order posted. A failed one throws where it is awaited,
// except that a truncation is reported when the collective ends, so that no peer is left waiting.
class MINIMPI_PUBLIC Context {
 public:
  enum class Form : std::uint8_t { blocking, nonblocking, persistent };

  Context(Team& team, Tag tag, Form form)
      : team_(&team),
        selector_(&team.selector()),
        pool_(&team.workspace().pool()),
        outermost_(this),
        ordered_(form == Form::persistent ? &attachment_ : &team.attachment()),
        tag_(tag),
        form_(form) {}
  // A phase of `outer` among other ranks, such as those of one host. Pass a team that only this
  // communicator's collectives use, since the tag stays the same.
  Context(Context& outer, Team& team, bool ordered) : Context(team, outer.tag_, outer.form_) {
    outermost_ = outer.outermost_;
    if (team_ == outer.team_) selector_ = outer.selector_;
    ordered_ = blocking() || ordered ? &team.attachment() : nullptr;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  Team& team() const { return *team_; }
  const Communicator& comm() const { return team_->comm(); }
  Engine& engine() const { return comm().engine(); }
  Rank rank() const { return comm().rank(); }
  Rank size() const { return comm().size(); }
  Tag tag() const { return tag_; }
  bool has_fingerprint() const { return tag_ < 0; }
  bool blocking() const { return form_ == Form::blocking; }
  Pool& pool() const { return *pool_; }
  const Tuning& tuning() const { return tuning_; }

  // State for a series of calls that all ranks begin in one order: the team's collectives, or the
  // starts of one persistent collective. A phase of a call that does not block may begin at any
  // time, so it has none, unless its caller sees to the order.
  std::unique_ptr<Attachment>* ordered_attachment() const { return ordered_; }

  // Chooses the algorithm for `call`, and adopts its parameters.
  Procedure choose(const Call& call, bool messages_only = false);

  // Whether this thread may go on with the collective now. Every awaiter asks before it resumes.
  //
  // A user's function runs with the lock let go, so until it returns, no other thread may touch the
  // collective's coroutines. It never runs on the helper thread, and in a blocking call, only on
  // the caller's.
  bool may_resume() const { return outermost_->user_reducer_ == nullptr || may_call_user(); }
  bool in_user_function() const;

  // Each is posted at once, and may be awaited later.
  Transfer send(const Payload& data, Rank to);
  Transfer recv(const Payload& data, Rank from);
  Exchange exchange(const Payload& out, Rank to, const Payload& in, Rank from);

  // Waits for something that is no message. The condition may do work, and is not called again
  // once it has held. If `peer` is given and goes away first, that is an error.
  template <class Condition>
  Until<Condition> until(Condition condition, Rank peer = kAnySource);

  // Copies what fits; more is a truncation.
  void copy(const Payload& from, const Payload& to) {
    if (from.size() <= to.size() && from.contiguous() && to.contiguous()) [[likely]] {
      if (from.data() != to.data()) copy_bytes(to.data(), from.data(), from.size());
    } else {
      copy_slowly(from, to);
    }
  }

  // Has the collective go on, and end with this error.
  void fail_later(std::exception_ptr error) {
    if (!outermost_->late_error_) outermost_->late_error_ = std::move(error);
  }
  std::exception_ptr& late_error() { return late_error_; }

  void check(const Operation& operation) {
    if (operation.fault != Fault::none || exact_blocks_ || traced_) [[unlikely]] {
      report(operation);
    }
  }
  // Tells the trace, if there is one. It learns from these who waited for whom, and in which round.
  enum class Milestone : std::uint8_t { restarted, resumed, completed };
  void note(Milestone milestone) const {
    if (traced_) [[unlikely]] {
      record(milestone);
    }
  }
  void note_awaited(std::span<const Rank> ranks) const {
    if (traced_) [[unlikely]] {
      record_awaited(ranks);
    }
  }
  // Call when a rank of the team has sent less than its buffer holds.
  void note_short_block(Rank source) const {
    if (exact_blocks_) throw_mismatch(source);
  }
  [[noreturn]] void throw_mismatch(Rank other) const;

 private:
  void copy_slowly(const Payload& from, const Payload& to);
  void report(const Operation& operation);
  bool may_call_user() const;
  void record_choice(const Call& call, std::string_view algorithm);
  void record(Milestone milestone) const;
  void record_awaited(std::span<const Rank> ranks) const;

  Team* team_;
  Selector* selector_;
  Pool* pool_;
  Context* outermost_;
  std::unique_ptr<Attachment> attachment_;
  std::unique_ptr<Attachment>* ordered_;
  Tag tag_;
  Form form_;
  bool exact_blocks_ = false;
  bool traced_ = false;
  Tuning tuning_;
  std::exception_ptr late_error_;
  const Reducer* user_reducer_ = nullptr;  // null unless the operation is a user's
  std::thread::id caller_;
};

inline Pool& pool_of(Context& ctx) { return ctx.pool(); }

// Runs another collective as a phase of this one, with the algorithm selected for it on `team`.
// `ordered` promises that all ranks begin the team's phases in one order.
MINIMPI_PUBLIC Task delegate(Context& ctx, Team& team, Call call, bool ordered = false);
inline Task delegate(Context& ctx, const Call& call) { return delegate(ctx, ctx.team(), call); }

// Throws the Error for a rank of the job that ended in this way.
[[noreturn]] MINIMPI_PUBLIC void throw_fate(Rank job_rank, Fault fate);

// Room for packed bytes, for as long as it lives.
class Scratch : public Payload {
 public:
  Scratch(Context& ctx, std::size_t size) : Payload(make(ctx, size)), pool_(ctx.pool()) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (size() != 0 && contiguous()) pool_.give(data(), size());
  }

 private:
  static Payload make(Context& ctx, std::size_t size) {
    if (size == 0) return {};
    if (ctx.team().workspace().meter() != nullptr) return payload_without_data(size);
    return {ctx.pool().take(size), size};
  }

  Pool& pool_;
};

// A suspended coroutine of a collective. If the thread that ends its wait may not resume it, it is
// watched until one that may makes progress.
class MINIMPI_PUBLIC Resumption final : private Watcher {
 public:
  explicit Resumption(Context& ctx) : ctx_(ctx) {}
  ~Resumption() {
    if (linked()) unlink();
  }

  void suspend(std::coroutine_handle<> waiter) { waiter_ = waiter; }
  // Does nothing unless a coroutine is suspended.
  void resume() {
    if (!waiter_ || linked()) return;
    if (!ctx_.may_resume()) [[unlikely]] {
      return ctx_.engine().watch(*this);
    }
    std::exchange(waiter_, nullptr).resume();
  }

 private:
  bool poll() override;

  Context& ctx_;
  std::coroutine_handle<> waiter_;
};

// One send or receive at a time. Awaiting an idle one returns at once.
class Transfer final : private CompletionHandler {
 public:
  explicit Transfer(Context& ctx) : ctx_(ctx) {}
  ~Transfer() {
    if (!operation_.done()) ctx_.comm().withdraw(operation_);
  }

  void send(const Payload& data, Rank to, SendMode mode = SendMode::urgent) {
    if (ctx_.comm().try_send(data, to, ctx_.tag(), mode)) return;
    ctx_.comm().post_send(operation_, data, to, ctx_.tag(), mode);
  }
  void recv(const Payload& data, Rank from) {
    ctx_.comm().post_recv(operation_, data, from, ctx_.tag());
  }

  bool await_ready() const { return operation_.done(); }
  void await_suspend(std::coroutine_handle<> waiter) {
    waiter_.suspend(waiter);
    operation_.handler = this;
  }
  void await_resume() {
    ctx_.check(operation_);
    ctx_.note(Context::Milestone::resumed);
  }

 private:
  friend Context;

  Transfer(Context& ctx, const Payload& data, Rank peer, bool sending) : ctx_(ctx) {
    sending ? send(data, peer) : recv(data, peer);
  }
  void on_done(Operation&) override { waiter_.resume(); }

  Context& ctx_;
  Operation operation_;
  Resumption waiter_{ctx_};
};

// Any number of sends and receives. Awaiting it waits for them all; then it may be used again.
class MINIMPI_PUBLIC Batch : private CompletionHandler {
 public:
  explicit Batch(Context& ctx) : ctx_(ctx) {}
  ~Batch() {
    if (pending_ != 0) withdraw();
  }

  void send(const Payload& data, Rank to, SendMode mode = SendMode::urgent) {
    if (ctx_.comm().try_send(data, to, ctx_.tag(), mode)) return;
    post_send(data, to, mode);
  }
  void recv(const Payload& data, Rank from);

  class Wait {
   public:
    Wait(Batch& batch, int limit) : batch_(batch) { batch.limit_ = limit; }
    bool await_ready() const { return batch_.satisfied(); }
    void await_suspend(std::coroutine_handle<> waiter) const { batch_.waiter_.suspend(waiter); }
    void await_resume() const {
      if (batch_.failure_) std::rethrow_exception(batch_.failure_);
      batch_.ctx_.note(Context::Milestone::resumed);
    }

   private:
    Batch& batch_;
  };

  // Waits until no more than `limit` are unfinished.
  Wait at_most(int limit) { return {*this, limit}; }
  Wait operator co_await() { return at_most(0); }

 private:
  struct Entry : Operation, Hook<Entry> {};

  bool satisfied() const { return pending_ <= limit_ || failure_; }
  void post_send(const Payload& data, Rank to, SendMode mode);
  void track(Entry& entry);
  void finish(Entry& entry);
  void on_done(Operation& operation) override;
  void withdraw();

  Context& ctx_;
  List<Entry> entries_;
  int pending_ = 0;
  int limit_ = 0;
  Resumption waiter_{ctx_};
  std::exception_ptr failure_;
};

// A send and a receive at the same time.
class Exchange : public Batch {
 public:
  Exchange(Context& ctx, const Payload& out, Rank to, const Payload& in, Rank from) : Batch(ctx) {
    send(out, to);
    recv(in, from);
  }
};

template <class Condition>
class Until final : private Watcher {
 public:
  Until(Context& ctx, Condition condition, Rank peer)
      : ctx_(ctx), condition_(std::move(condition)), peer_(peer) {}
  ~Until() {
    if (linked()) unlink();
  }

  bool await_ready() { return condition_(); }
  void await_suspend(std::coroutine_handle<> waiter) {
    waiter_ = waiter;
    ctx_.engine().watch(*this);
  }
  void await_resume() const {
    if (fate_ != Fault::none) throw_fate(ctx_.comm().job_rank(peer_), fate_);
  }

 private:
  bool poll() override {
    if (!ctx_.may_resume()) return false;
    if (!condition_()) {
      if (peer_ == kAnySource) return false;
      const Fault fate = ctx_.engine().fate_of(ctx_.comm().job_rank(peer_));
      if (fate == Fault::none) return false;
      // It may have done its part just before it went.
      if (!condition_()) fate_ = fate;
    }
    unlink();
    waiter_.resume();
    return true;
  }

  Context& ctx_;
  Condition condition_;
  Rank peer_;
  Fault fate_ = Fault::none;
  std::coroutine_handle<> waiter_;
};

inline Transfer Context::send(const Payload& data, Rank to) { return {*this, data, to, true}; }
inline Transfer Context::recv(const Payload& data, Rank from) { return {*this, data, from, false}; }
inline Exchange Context::exchange(const Payload& out, Rank to, const Payload& in, Rank from) {
  return {*this, out, to, in, from};
}
template <class Condition>
Until<Condition> Context::until(Condition condition, Rank peer) {
  return {*this, std::move(condition), peer};
}

}  // namespace minimpi
