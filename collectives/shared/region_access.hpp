#pragma once

#include <numeric>

#include "collectives/shared/team_regions.hpp"
#include "datatype/datatype.hpp"
#include "runtime/error.hpp"

namespace minimpi::shared {

using Step = std::size_t;
using Ranks = std::span<const Rank>;

// The ranks from `first` up to `last`.
inline Ranks rank_range(Rank first, Rank last) {
  static constexpr auto kAll = [] {
    std::array<Rank, kMaxRanks> ranks{};
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
  }();
  return {kAll.data() + first, kAll.data() + last};
}
inline Ranks only(Rank rank) { return rank_range(rank, rank + 1); }

// One call's use of its team's regions. A call is a series of steps. In each, a rank may post one
// slot, and read those of any other ranks:
//
//   co_await access.room(step, size);        co_await access.posts(step, ranks);
//   ... access.fill(offset, piece) ...       ... access.read(rank, cell, offset, size) ...
//   access.post(bytes, piece);               access.finish(step);
//
// A slot is used again once every rank has finished its step. The destructor finishes all the
// call's steps, so a call that fails leaves the regions usable.
class RegionAccess {
 public:
  // Waits for each of some ranks to post a step, or else to finish one. The engine does the
  // polling.
  class Wait final : private Watcher {
   public:
    ~Wait() {
      if (linked()) unlink();
    }

    bool await_ready() {
      if (next_ == end_) return true;
      const bool at_copies =
          what_ == For::posts && access_.copies_cells_ && stamp_ == access_.first_;
      return at_copies ? skip_posted_copies() : advance();
    }
    void await_suspend(std::coroutine_handle<> waiter);
    void await_resume() const {
      if (next_ != end_) [[unlikely]] {
        throw_error();
      }
    }

   private:
    friend RegionAccess;
    enum class For : bool { posts, room };

    Wait(RegionAccess& access, For what, Stamp stamp, Ranks ranks)
        : access_(access),
          stamp_(stamp),
          next_(ranks.data()),
          end_(ranks.data() + ranks.size()),
          what_(what) {}

    // These move past the ranks that are ready, and return whether the wait is over.
    bool advance() { return what_ == For::posts ? skip_posted() : skip_finished(); }
    bool skip_posted() {
      for (const std::size_t index = cell_index(stamp_); next_ != end_; ++next_) {
        if (*next_ == access_.rank_) continue;
        const Cell& cell = access_.region_of(*next_).cells[index];
        if (cell.stamp.load(std::memory_order_acquire) != stamp_) return false;
        if (cell.purpose != access_.purpose_) break;
        ++access_.regions_.lines_read_;
        if (access_.runs_ahead_) access_.prefetch_reads(*next_, cell);
      }
      return true;
    }
    bool skip_posted_copies() {
      for (const std::size_t index = cell_index(stamp_); next_ != end_; ++next_) {
        if (*next_ == access_.rank_) continue;
        const Cell& copy = access_.region_of(*next_).cell_copies[index];
        ++access_.regions_.lines_read_;
        if (copy.stamp.load(std::memory_order_acquire) != stamp_) return false;
        if (copy.purpose != access_.purpose_) return false;
        access_.seen_copies_ |= std::uint64_t{1} << *next_;
      }
      return true;
    }
    bool skip_finished();

    bool poll() override;
    Rank awaited_peer() const override;
    void prepare_to_sleep() override;
    [[noreturn]] void throw_error() const;

    RegionAccess& access_;
    Stamp stamp_;
    Stamp least_finished_ = UINT64_MAX;
    const Rank* next_;  // the first rank that is not known to be ready
    const Rank* end_;
    For what_;
    Fault fate_ = Fault::none;  // of that rank
    std::coroutine_handle<> waiter_;
  };

  // `first` is the stamp of the call's step 0.
  RegionAccess(Context& ctx, const Call& call, TeamRegions& regions, Stamp first)
      : ctx_(ctx),
        regions_(regions),
        members_(regions.members_.data()),
        first_(first),
        rank_(ctx.rank()),
        purpose_(ctx.has_fingerprint() ? ctx.tag() : call.root << 8 | static_cast<int>(call.kind)),
        runs_ahead_(lets_ranks_run_ahead(call.kind)),
        in_lockstep_(!runs_ahead_ && !regions.crowded_ && ctx.size() <= 64),
        copies_cells_(in_lockstep_ && regions.optimizations_.cell_copies) {
    regions.queue.hold();
  }
  ~RegionAccess() {
    regions_.own_->finished.store(first_ + kSteps, std::memory_order_release);
    regions_.wake_sleepers();
    regions_.queue.release();
  }

  // Takes a slot for the step, and waits until it may be written.
  Wait room(Step step, std::size_t size) {
    if (step >= kSteps) [[unlikely]] {
      fail(Fault::invalid_count, "the message needs too many segments: raise the segment size");
    }
    posting_ = first_ + step;
    if (ctx_.size() > kFewRanks) regions_.ring_.rewind(size, regions_.all_finished_);
    slot_offset_ = regions_.ring_.claim(posting_, size);
    slot_size_ = size;
    const Stamp needed = regions_.ring_.free_at();
    if (needed <= regions_.all_finished_) [[likely]] {
      return {*this, Wait::For::room, 0, {}};
    }
    // Asking how far the readers are costs both sides a cache miss, so let them catch up by half.
    const Stamp halfway = (needed / 2 + first_ / 2) & -kSteps;
    return {*this, Wait::For::room, std::max(needed, halfway), rank_range(0, ctx_.size())};
  }
  std::byte* slot() const { return address(rank_, slot_offset_); }

  void fill(std::size_t offset, const Payload& piece) {
    if (piece.size() != 0) regions_.copier_.copy(piece, 0, {slot() + offset, piece.size()});
  }

  // Publishes the slot, as one step of a message of `bytes` that is cut into pieces of `piece`.
  void post(std::size_t bytes, std::size_t piece) {
    Region& own = *regions_.own_;
    const std::size_t index = cell_index(posting_);
    Cell& cell = own.cells[index];
    const auto publish = [&](Cell& into, std::size_t offset) {
      into.bytes = bytes;
      into.piece = static_cast<std::uint32_t>(piece);
      into.purpose = purpose_;
      into.offset = static_cast<std::uint32_t>(offset);
      into.size = static_cast<std::uint32_t>(slot_size_);
      into.stamp.store(posting_, std::memory_order_release);
    };
    publish(cell, slot_offset_);
    if (posting_ == first_) {
      if (copies_cells_) {
        Cell& copy = own.cell_copies[index];
        const bool tiny = slot_size_ <= sizeof(Cell::tiny);
        if (tiny) copy.tiny = cell.tiny;
        publish(copy, tiny ? slot_offset_ + sizeof(Region::cells) : slot_offset_);
      }
      prepare_next_call();
    }
    // After a short slot, sleepers are woken when this rank waits or returns, which is soon.
    if (slot_size_ > kSmallMessage) regions_.wake_sleepers();
  }

  // Waits until these ranks, this one aside, have posted the step. The list must outlive the wait.
  Wait posts(Step step, Ranks ranks) { return {*this, Wait::For::posts, first_ + step, ranks}; }
  // The cell that such a wait has seen.
  const Cell& cell(Rank rank, Step step) const {
    const Region& region = region_of(rank);
    const bool copy = copies_cells_ && step == 0 && (seen_copies_ >> rank & 1) != 0;
    return (copy ? region.cell_copies : region.cells)[cell_index(first_ + step)];
  }
  // Part of a posted slot. If ranks disagree about sizes it may not exist, which is an error.
  Payload read(Rank rank, const Cell& posted, std::size_t offset, std::size_t size) const {
    if (offset + size > posted.size) [[unlikely]] {
      fail(Fault::truncated, "rank {} gave other counts to this collective", rank);
    }
    if (posted.size > sizeof(Cell::tiny))
      regions_.lines_read_ += (size + sizeof(Cell) - 1) / sizeof(Cell);
    return {address(rank, posted.offset + offset), size};
  }

  // Notes that every rank has reached this step, so that room() need not ask about earlier ones.
  void all_reached(Step step) {
    regions_.all_finished_ = std::max(regions_.all_finished_, first_ + step);
  }
  // This rank will read no more of this step, nor of earlier ones.
  void finish(Step step) {
    regions_.own_->finished.store(first_ + step + 1, std::memory_order_release);
  }

 private:
  static constexpr Step kSteps = Step{1} << kStepBits;
  // A few ranks gain from going all round their rings, since readers have let go of a line by the
  // time it is written again. With more, so many rings overflow the caches and the page tables.
  static constexpr Rank kFewRanks = 8;

  // Whether some rank can finish the call before another has begun it.
  static bool lets_ranks_run_ahead(Collective kind) {
    return is_rooted(kind) || kind == Collective::scan || kind == Collective::exscan;
  }

  const Region& region_of(Rank rank) const { return *members_[rank].region; }
  std::byte* address(Rank rank, std::size_t offset) const {
    return displace(&region_of(rank), static_cast<std::int64_t>(offset));
  }

  // Short calls spend most of their time on cache misses, so each fetches the lines that the next
  // ones will need if they are alike. Where ranks run ahead, the writer reaches less far than the
  // reader (4 calls or 1 KiB, against 8 or 2 KiB), and so takes back the lines of a reader that has
  // caught up.
  void prepare_next_call() {
    const bool short_slot =
        slot_size_ > sizeof(Cell::tiny) && slot_size_ <= (runs_ahead_ ? 1024 : 2048);
    // Whoever reads this slot has the hardware fetch the rest of its page too.
    if (short_slot && in_lockstep_ && regions_.optimizations_.page_skip) regions_.ring_.skip_page();
    if (!regions_.optimizations_.prefetch) return;
    const std::size_t coming = cell_index(first_ + (runs_ahead_ ? 4 : 1) * kSteps);
    __builtin_prefetch(&regions_.own_->cells[coming], 1);
    if (copies_cells_) __builtin_prefetch(&regions_.own_->cell_copies[coming], 1);
    if (!short_slot) return;
    const std::size_t next = regions_.ring_.next(slot_size_) + (runs_ahead_ ? 1024 : 0);
    for (std::size_t at = 0; at < slot_size_; at += sizeof(Cell)) {
      __builtin_prefetch(address(rank_, next + at), 1);
    }
  }
  void prefetch_reads(Rank rank, const Cell& posted) const {
    if (!regions_.optimizations_.prefetch) return;
    __builtin_prefetch(&region_of(rank).cells[cell_index(first_ + 8 * kSteps)]);
    if (posted.size <= sizeof(Cell::tiny) || posted.size > 512) return;
    for (std::size_t at = 0; at < posted.size; at += sizeof(Cell)) {
      __builtin_prefetch(address(rank, posted.offset + 2048 + at));
    }
  }

  Context& ctx_;
  TeamRegions& regions_;
  const RegionUse* members_;
  Stamp first_;
  Stamp posting_ = 0;  // the step of the last room()
  std::size_t slot_offset_ = 0;
  std::size_t slot_size_ = 0;
  std::uint64_t seen_copies_ = 0;  // a bit for each rank whose step 0 was found in its cell's copy
  Rank rank_;
  std::uint32_t purpose_;
  bool runs_ahead_;
  bool in_lockstep_;  // up to 64 ranks, each with a CPU, post and read at the same moment
  bool copies_cells_;
};

}  // namespace minimpi::shared
