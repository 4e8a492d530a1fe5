#pragma once

#include "collectives/shared/channel.hpp"
#include "datatype/datatype.hpp"
#include "runtime/error.hpp"

namespace minimpi::shared {

using Step = std::size_t;

// One call's use of a channel. In each step a rank may post one slot, and read those of any others:
//
//   co_await turn.room(step, size);        co_await turn.posts(step, first, last);
//   ... turn.fill(offset, piece) ...       ... read turn.read(rank, step, offset, size) ...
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

    bool await_ready() { return next_ == last_ || glance() || spin(); }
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

    // These pass the ranks that are ready, and return whether the wait is over.
    bool glance() {
      if (what_ == For::room) return pass_finishers();
      return turn_.twinned_ && stamp_ == turn_.first_ ? pass_twins() : pass_posters();
    }
    bool pass_twins() {
      for (; next_ != last_; ++next_) {
        if (next_ == turn_.rank_) continue;
        const Cell& twin = turn_.region_of(next_).twins[cell_index(stamp_)];
        if (twin.stamp.load(std::memory_order_acquire) != stamp_) return false;
        if (twin.purpose != turn_.purpose_) return false;
        turn_.seen_twins_ |= std::uint64_t{1} << next_;
      }
      return true;
    }
    bool pass_posters() {
      for (; next_ != last_; ++next_) {
        if (next_ == turn_.rank_) continue;
        const Cell& cell = turn_.region_of(next_).cells[cell_index(stamp_)];
        if (cell.stamp.load(std::memory_order_acquire) != stamp_) return false;
        if (cell.purpose != turn_.purpose_) break;
        if (turn_.streams_) turn_.prefetch_reads(next_, cell);
      }
      return true;
    }
    bool pass_finishers();
    bool advance();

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
        purpose_(ctx.has_fingerprint() ? ctx.tag() : call.root << 8 | static_cast<int>(call.kind)),
        streams_(lets_ranks_run_ahead(call.kind)),
        twinned_(!streams_ && !channel.crowded_ && ctx.size() <= 64) {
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
    if (ctx_.size() > kFewRanks) channel_.ring_.rewind(size, channel_.all_finished_);
    slot_offset_ = channel_.ring_.claim(posting_, size);
    slot_size_ = size;
    const Stamp owed = channel_.ring_.owed();
    if (owed <= channel_.all_finished_) [[likely]] {
      return {*this, Wait::For::room, 0, 0, 0};
    }
    // Looking costs both sides a cache miss, so let the readers catch up by half.
    const Stamp halfway = (owed / 2 + first_ / 2) & -kSteps;
    return {*this, Wait::For::room, std::max(owed, halfway), 0, ctx_.size()};
  }
  std::byte* slot() const { return address(rank_, slot_offset_); }

  void fill(std::size_t offset, const Payload& piece) {
    if (piece.size() != 0) channel_.copier_.copy(piece, 0, {slot() + offset, piece.size()});
  }

  // Publishes the slot, as one step of a message of `bytes` that is cut into pieces of `piece`.
  void post(std::size_t bytes, std::size_t piece) {
    Region& own = *channel_.own_;
    Cell& cell = own.cells[cell_index(posting_)];
    const auto publish = [&](Cell& place, std::size_t offset) {
      place.bytes = bytes;
      place.piece = static_cast<std::uint32_t>(piece);
      place.purpose = purpose_;
      place.offset = static_cast<std::uint32_t>(offset);
      place.size = static_cast<std::uint32_t>(slot_size_);
      place.stamp.store(posting_, std::memory_order_release);
    };
    publish(cell, slot_offset_);
    if (posting_ == first_) {
      if (twinned_) {
        Cell& twin = own.twins[cell_index(posting_)];
        const bool tiny = slot_size_ <= sizeof(Cell::tiny);
        if (tiny) twin.tiny = cell.tiny;
        publish(twin, tiny ? slot_offset_ + sizeof(Region::cells) : slot_offset_);
      }
      prefetch_writes();
    }
    owes_wake_ = true;
    if (slot_size_ > kSmallMessage) wake_peers();
  }

  // Waits until the other ranks from `first` up to `last` have posted the step.
  Wait posts(Step step, Rank first, Rank last) {
    return {*this, Wait::For::posts, first_ + step, first, last};
  }
  const Cell& cell(Rank rank, Step step) const {
    const Region& region = region_of(rank);
    const bool twin = twinned_ && step == 0 && (seen_twins_ >> rank & 1) != 0;
    return (twin ? region.twins : region.cells)[cell_index(first_ + step)];
  }
  // Part of a posted slot. If ranks disagree about sizes it may not exist, which is an error.
  Payload read(Rank rank, const Cell& posted, std::size_t offset, std::size_t size) const {
    if (offset + size > posted.size) [[unlikely]] {
      fail(Fault::truncated, "rank {} gave other counts to this collective", rank);
    }
    return {address(rank, posted.offset + offset), size};
  }

  // Every rank has posted this step, and so has finished those before it.
  void met_everyone(Step step) {
    channel_.all_finished_ = std::max(channel_.all_finished_, first_ + step);
  }
  // This rank will read no more of this step, nor of earlier ones.
  void finish(Step step) {
    channel_.own_->finished.store(first_ + step + 1, std::memory_order_release);
    owes_wake_ = true;
  }

 private:
  static constexpr Step kSteps = Step{1} << kStepBits;
  // A few ranks gain from going all round their rings, since readers have let go of a line by the
  // time it is written again. With more, so many rings overflow the caches and the page tables.
  static constexpr Rank kFewRanks = 8;

  static bool lets_ranks_run_ahead(Collective kind) {
    return is_rooted(kind) || kind == Collective::scan || kind == Collective::exscan;
  }

  const Region& region_of(Rank rank) const { return *members_[rank].region; }
  std::byte* address(Rank rank, std::size_t offset) const {
    return displace(&region_of(rank), static_cast<std::int64_t>(offset));
  }

  // Short calls spend most of their time on cache misses, so each fetches the lines that the next
  // ones will need if they are alike. Where ranks run ahead, the writer reaches less far than the
  // reader, and so takes back the lines of a reader that has caught up.
  void prefetch_writes() {
    const std::size_t coming = cell_index(first_ + (streams_ ? 4 : 1) * kSteps);
    __builtin_prefetch(&channel_.own_->cells[coming], 1);
    if (twinned_) __builtin_prefetch(&channel_.own_->twins[coming], 1);
    if (slot_size_ <= sizeof(Cell::tiny) || slot_size_ > (streams_ ? 1024 : 2048)) return;
    // Whoever reads this slot has the hardware fetch the rest of its page too.
    if (twinned_) channel_.ring_.skip_page();
    const std::size_t next = channel_.ring_.next(slot_size_) + (streams_ ? 1024 : 0);
    for (std::size_t at = 0; at < slot_size_; at += sizeof(Cell)) {
      __builtin_prefetch(address(rank_, next + at), 1);
    }
  }
  void prefetch_reads(Rank rank, const Cell& posted) const {
    __builtin_prefetch(&region_of(rank).cells[cell_index(first_ + 8 * kSteps)]);
    if (posted.size <= sizeof(Cell::tiny) || posted.size > 512) return;
    for (std::size_t at = 0; at < posted.size; at += sizeof(Cell)) {
      __builtin_prefetch(address(rank, posted.offset + 2048 + at));
    }
  }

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
  std::uint64_t seen_twins_ = 0;  // a bit for each rank
  Rank rank_;
  std::uint32_t purpose_;
  bool streams_;
  bool twinned_;
  bool owes_wake_ = false;
};

}  // namespace minimpi::shared
