#pragma once

#include <array>
#include <deque>
#include <exception>

#include "rma/accumulator.hpp"
#include "rma/served/transfers.hpp"

namespace minimpi::rma {

enum class Completion : bool {
  local,   // the origin's buffers may be used again
  remote,  // the target's memory shows the effects too
};

// An origin's commands for one target, from when they are issued until they are complete. Short
// ones are gathered here, until a synchronization or the engine's next progress. See wire.hpp.
//
// The address of a `target` buffer is its offset in the target's window.
class Outbox final : private Watcher {
 public:
  // Stands for all that had been issued at some moment.
  struct Mark {
    std::uint64_t batches = 0;
    std::uint64_t transfers = 0;
  };

  Outbox(const Communicator& comm, Rank target, Pool& pool)
      : comm_(comm), target_(target), pool_(pool), transfers_(comm, target) {}
  ~Outbox();

  // Each moves `size` bytes. They may wait, if the target has fallen far behind.
  void put(const TypedBuffer& origin, const TypedBuffer& target, std::size_t size);
  void get(const TypedBuffer& origin, const TypedBuffer& target, std::size_t size);
  // `result` may be null.
  void accumulate(const TypedBuffer& operand, const TypedBuffer* result, const TypedBuffer& target,
                  std::size_t size, Update update, std::size_t element_size);
  void compare_and_swap(const void* expected, const void* desired, const TypedBuffer& result,
                        const TypedBuffer& target);

  void lock(LockMode mode);
  void unlock(LockMode mode);
  // Verb::start, Verb::complete or Verb::fence.
  void signal(Verb verb);
  // Sends a batch even if it is empty, so that the target looks at its lock again.
  void wake_target();

  // Sends what is waiting. The mark is reached once all of it is complete in that sense.
  Mark mark(Completion completion);
  bool reached(const Mark& mark) const {
    return gone_ || (answered_ >= mark.batches && transfers_.finished() >= mark.transfers);
  }
  // Throws if the target has gone, or has refused something since the last check.
  void check();
  void wait(const Mark& mark);
  void complete(Completion completion) { wait(mark(completion)); }

  bool awaits_lock() const { return answered_ < lock_batch_; }
  // Whether a flush would have nothing to do or to report.
  bool is_idle() const { return !needs_reply_ && !linked() && !refusal_ && !gone_; }

  void on_reply(ConstBytes body);

 private:
  // Where the data goes that a batch fetches.
  struct Fetch {
    std::uint64_t batch;
    Payload destination;
    TypeRef type;
  };

  template <class Issue>
  void in_pieces(const TypedBuffer& target, std::size_t size, std::size_t step, Issue issue);
  std::uint8_t slot_for(const Datatype& type);
  Bytes append(const Command& command, std::size_t following = 0, std::size_t fetched = 0);
  void send_long(const Command& command, const TypedBuffer& origin);
  void expect(const TypedBuffer& destination, const Command& command);
  void send_batch(bool wants_reply = false);
  void wait_for_credit();
  void ensure_polled();

  bool poll() override;
  Rank awaited_peer() const override { return comm_.job_rank(target_); }

  const Communicator& comm_;
  Rank target_;
  Pool& pool_;
  Transfers transfers_;

  Packet batch_;
  std::size_t fetched_ = 0;  // bytes that the reply to that batch will need
  std::deque<Fetch> fetches_;
  std::array<TypeRef, kTypeSlots> types_;  // that the target remembers
  std::uint8_t next_slot_ = 0;

  // Batches are numbered from 1.
  std::uint64_t sent_ = 0;
  std::uint64_t asked_ = 0;  // the last that asked for a reply
  std::uint64_t answered_ = 0;
  std::uint64_t lock_batch_ = 0;
  std::uint64_t fetch_batch_ = 0;  // the last that fetches
  bool needs_reply_ = false;  // an access or a lock has been issued since a reply was asked for
  bool gone_ = false;
  std::exception_ptr refusal_;
};

}  // namespace minimpi::rma
