#pragma once

#include "collectives/shared/channel.hpp"

namespace minimpi::shared {

using Step = std::size_t;

// One call's use of a channel. In each step a rank may post one slot, and read those of any others:
//
//   co_await turn.room(step, size);        co_await turn.posts(step, first, last);
//   ... fill turn.slot() ...               ... read turn.read(rank, step, offset, size) ...
//   turn.post(bytes, piece);               turn.finish(step);
//
// Its end finishes all the call's steps, so a call that fails leaves the channel usable.
class Turn {
 public:
  // Waits for each of some ranks to post a step, or else to finish one.
  class Wait final : private Watcher {
   public:
    ~Wait() {
      if (linked()) unlink();
    }

    bool await_ready() { return next_ == last_ || advance() || spin(); }
    void await_suspend(std::coroutine_handle<> waiter);
    void await_resume() const {
      if (next_ != last_) [[unlikely]] {
        report();
      }
    }

   private:
    friend Turn;
    enum class For : bool { posts, room };

    Wait(Turn& turn, For what, Stamp stamp, Rank first, Rank last)
        : turn_(turn), stamp_(stamp), next_(first), last_(last), what_(what) {}

    // Passes the ranks that are ready, and returns whether the wait is over.
    bool advance() { return what_ == For::posts ? pass_posters() : pass_finishers(); }
    bool pass_posters() {
      for (; next_ != last_; ++next_) {
        if (next_ == turn_.rank_) continue;
        const Cell& cell = turn_.region_of(next_).cells[cell_index(stamp_)];
        if (cell.stamp.load(std::memory_order_acquire) != stamp_) return false;
        if (cell.purpose != turn_.purpose_) break;
      }
      return true;
    }
    bool pass_finishers();
    bool spin();
    bool poll() override;
    [[noreturn]] void report() const;

    Turn& turn_;
    Stamp stamp_;
    Stamp least_finished_ = UINT64_MAX;
    Rank next_;
    Rank last_;
    For what_;
    Fault fate_ = Fault::none;
    std::coroutine_handle<> waiter_;
  };

  Turn(Context& ctx, const Call& call, Channel& channel, Stamp first)
      : ctx_(ctx),
        channel_(channel),
        members_(channel.members_.data()),
        first_(first),
        rank_(ctx.rank()),
        purpose_(static_cast<std::uint32_t>(call.root) << 8 |
                 static_cast<std::uint8_t>(call.kind)) {
    channel.queue.hold();
  }
  ~Turn() {
    channel_.own_->finished.store(first_ + kSteps, std::memory_order_release);
    channel_.wake_peers();
    channel_.queue.release();
  }

  // Waits until the step's slot may be written.
  Wait room(Step step, std::size_t size) {
    if (step >= kSteps) [[unlikely]] {
      fail(Fault::invalid_count, "the message needs too many segments: raise the segment size");
    }
    posting_ = first_ + step;
    slot_offset_ = channel_.ring_.claim(posting_, size);
    slot_size_ = size;
    const Stamp owed = channel_.ring_.owed();
    return {*this, Wait::For::room, owed, 0, owed <= channel_.all_finished_ ? 0 : ctx_.size()};
  }
  std::byte* slot() const { return reinterpret_cast<std::byte*>(channel_.own_) + slot_offset_; }
  // Publishes the slot, as one step of a message of `bytes` that is cut into pieces of `piece`.
  void post(std::size_t bytes, std::size_t piece) {
    Cell& cell = channel_.own_->cells[cell_index(posting_)];
    cell.bytes = bytes;
    cell.piece = static_cast<std::uint32_t>(piece);
    cell.purpose = purpose_;
    cell.offset = static_cast<std::uint32_t>(slot_offset_);
    cell.size = static_cast<std::uint32_t>(slot_size_);
    cell.stamp.store(posting_, std::memory_order_release);
    owes_wake_ = true;
    if (slot_size_ > kSmallMessage) wake_peers();
  }

  // Waits until the other ranks from `first` up to `last` have posted the step.
  Wait posts(Step step, Rank first, Rank last) {
    return {*this, Wait::For::posts, first_ + step, first, last};
  }
  const Cell& cell(Rank rank, Step step) const {
    return region_of(rank).cells[cell_index(first_ + step)];
  }
  // Part of a posted slot. If ranks disagree about sizes it may not exist, which is an error.
  Payload read(Rank rank, Step step, std::size_t offset, std::size_t size) const {
    const Cell& posted = cell(rank, step);
    if (offset + size > posted.size) [[unlikely]] {
      fail(Fault::truncated, "rank {} gave other counts to this collective", rank);
    }
    return {reinterpret_cast<const std::byte*>(&region_of(rank)) + posted.offset + offset, size};
  }

  // This rank will read no more of this step, nor of earlier ones.
  void finish(Step step) {
    channel_.own_->finished.store(first_ + step + 1, std::memory_order_release);
    owes_wake_ = true;
  }

 private:
  static constexpr Step kSteps = Step{1} << kStepBits;

  const Region& region_of(Rank rank) const { return *members_[rank].region; }
  // Sleeping peers are woken before this rank waits or returns, off the path of a quick exchange.
  void wake_peers() {
    if (std::exchange(owes_wake_, false)) channel_.wake_peers();
  }

  Context& ctx_;
  Channel& channel_;
  const Tenancy* members_;
  Stamp first_;
  Stamp posting_ = 0;
  std::size_t slot_offset_ = 0;
  std::size_t slot_size_ = 0;
  Rank rank_;
  std::uint32_t purpose_;
  bool owes_wake_ = false;
};

}  // namespace minimpi::shared
