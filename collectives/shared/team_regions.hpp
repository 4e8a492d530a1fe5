#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "collectives/context.hpp"
#include "collectives/selection/policy.hpp"
#include "collectives/shared/cache_tree.hpp"
#include "collectives/shared/call_queue.hpp"
#include "collectives/shared/region.hpp"
#include "collectives/shared/slot_ring.hpp"
#include "runtime/support/copier.hpp"

namespace minimpi::shared {

// The limits within which every step has a stamp and every slot fits its region.
inline constexpr std::size_t kMinPiece = 1024;
inline constexpr std::size_t kMaxSlot = 480 << 10;  // two fit
inline constexpr std::size_t kSmallMessage = 1024;

// Runs the call with an algorithm that needs no shared memory.
inline Task by_messages(Context& ctx, const Call& call) {
  return ctx.choose(call, true)(ctx, call);
}

// One region of each rank of a team, as this rank sees them. It posts slots in its own, and reads
// those of the others. A call uses them through a RegionAccess.
class TeamRegions {
 public:
  enum class State : std::uint8_t {
    opening,  // the ranks are telling each other, by messages, where their regions are
    open,
    refused,  // some rank had no region to spare
  };

  // All ranks do this in the same call, and end in the same state. Opening goes on even if that
  // call is withdrawn.
  TeamRegions(Context& ctx, SizeClass size_class);
  TeamRegions(const TeamRegions&) = delete;
  TeamRegions& operator=(const TeamRegions&) = delete;
  ~TeamRegions();

  State state() const { return state_; }
  // Done once the state is settled, or a peer has failed.
  const Task& opening() const { return opening_; }

  // The stamp of a new call's first step; 0 once they have run out, after 10^12 calls.
  Stamp number_call() {
    if (next_call_ != 0) next_call_ += Stamp{1} << kStepBits;
    return next_call_;
  }

  // Both trees go by where the ranks ran while opening. One that moves later only makes them
  // slower.
  const CacheTree& tree(bool in_rank_order);

  // How many cache lines of other ranks this one has read here. Polling a line counts once.
  std::uint64_t lines_read() const { return lines_read_; }

  CallQueue queue;

 private:
  friend class RegionAccess;

  // What a rank tells the others while opening.
  struct Announcement {
    static constexpr std::uint32_t kNoRegion = UINT32_MAX;

    std::uint32_t offset = kNoRegion;
    std::uint32_t generation = 0;
    os::CpuLocation location;
  };

  static Task open(Context& ctx, TeamRegions& regions);
  void map_regions(const Communicator& comm, const std::vector<Announcement>& announcements);

  // Called whenever this rank has posted or finished something.
  void wake_sleepers() {
    if (!own_->sleepers.empty()) [[unlikely]] {
      ring_doorbells();
    }
  }
  void ring_doorbells();

  SharedMemory& memory_;
  RegionPool& pool_;
  SizeClass size_class_;
  bool crowded_;
  Policy::Optimizations optimizations_;
  State state_ = State::opening;
  Region* own_ = nullptr;
  std::vector<RegionUse> members_;  // by rank in the team
  Stamp next_call_ = Stamp{1} << kStepBits;
  Stamp all_finished_ = 0;  // every rank has finished the steps before this, and perhaps more
  std::uint64_t lines_read_ = 0;
  SlotRing ring_;
  Copier copier_{optimizations_.timed_copies};
  std::vector<os::CpuLocation> locations_;  // by rank in the team
  std::array<std::optional<CacheTree>, 2> trees_;
  Context opener_;
  Task opening_;
};

}  // namespace minimpi::shared
