#pragma once

#include <memory>
#include <vector>

#include "collectives/context.hpp"
#include "collectives/shared/queue.hpp"
#include "collectives/shared/region.hpp"
#include "collectives/shared/slot_ring.hpp"
#include "runtime/copier.hpp"
#include "runtime/progress/doorbell.hpp"

namespace minimpi::shared {

// The limits within which every step has a stamp and every slot fits its region.
inline constexpr Rank kMaxRanks = 256;
inline constexpr std::size_t kMinPiece = 1024;
inline constexpr std::size_t kMaxSlot = 480 << 10;  // two fit
inline constexpr std::size_t kSmallMessage = 1024;

inline Task by_messages(Context& ctx, const Call& call) {
  return ctx.choose(call, true)(ctx, call);
}

// What a rank tells the others when a channel opens.
struct RegionOffer {
  static constexpr std::uint32_t kNone = UINT32_MAX;

  std::uint32_t offset = kNone;
  std::uint32_t generation = 0;
};

// A region on the board of each rank of a team. A rank posts slots in its own, and reads those of
// the others. Calls use it through a Turn.
class Channel {
 public:
  enum class State : std::uint8_t {
    opening,
    open,
    refused,  // some rank had no region to spare
  };

  // All ranks do this in the same call, and end in the same state. Opening goes on even if that
  // call is withdrawn.
  Channel(Context& ctx, Grade grade);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  State state() const { return state_; }
  // Done once the state is settled, or a peer has failed.
  const Task& opening() const { return opening_; }

  // The stamp of a new call's first step; 0 once they have run out, after 10^12 calls.
  Stamp number_call() {
    if (next_call_ != 0) next_call_ += Stamp{1} << kStepBits;
    return next_call_;
  }

  Queue queue;

 private:
  friend class Turn;

  static Task open(Context& ctx, Channel& channel);
  RegionOffer make_offer();
  void take_offers(const Communicator& comm, const std::vector<RegionOffer>& offers);

  // Called whenever this rank has posted or finished something.
  void wake_peers() const {
    for (Doorbell* peer : peers_) peer->ring();
  }

  SharedMemory& memory_;
  RegionPool& pool_;
  Grade grade_;
  bool crowded_;
  State state_ = State::opening;
  Region* own_ = nullptr;
  std::vector<Tenancy> members_;  // by rank in the team
  std::vector<Doorbell*> peers_;
  Stamp next_call_ = Stamp{1} << kStepBits;
  Stamp all_finished_ = 0;  // as far as this rank has looked
  SlotRing ring_;
  Copier copier_;
  Context opener_;
  Task opening_;
};

}  // namespace minimpi::shared
