#pragma once

#include "collectives/shared/region_access.hpp"
#include "collectives/shared/state.hpp"

namespace minimpi::shared {

// An algorithm on open regions. It begins by making a RegionAccess of its last two arguments.
using RegionProcedure = Task (*)(Context&, const Call&, TeamRegions&, Stamp);

// The slow path of on_regions().
Task wait_for_regions(Context& ctx, const Call& call, RegionProcedure procedure,
                      TeamRegions& regions, Stamp first);

inline SizeClass size_class_for(const Call& call, const Communicator& comm) {
  const bool size_unknown = call.kind == Collective::gatherv || call.kind == Collective::scatterv ||
                            call.kind == Collective::alltoallv ||
                            call.kind == Collective::alltoallw;
  return size_unknown || message_bytes(call, comm) > kSmallMessage ? SizeClass::large
                                                                   : SizeClass::small;
}

// Runs the procedure once the team's regions are open and earlier calls are done with them. If all
// ranks find that there are none for this call, it goes by messages, with the same result.
inline Task on_regions(Context& ctx, const Call& call, RegionProcedure procedure) {
  if (std::unique_ptr<Attachment>* attachment = ctx.ordered_attachment()) [[likely]] {
    const SizeClass size_class = size_class_for(call, ctx.comm());
    std::unique_ptr<TeamRegions>& regions =
        State::in(*attachment).regions[static_cast<std::size_t>(size_class)];
    if (!regions) [[unlikely]] {
      // A simulated host has no memory to share, and on a pretend network only messages take time.
      const JobInfo& job = ctx.engine().job();
      if (job.shared_memory == nullptr || job.pretend != nullptr) return by_messages(ctx, call);
      regions = std::make_unique<TeamRegions>(ctx, size_class);
    }
    const Stamp first = regions->number_call();
    if (first != 0 && regions->state() != TeamRegions::State::refused) [[likely]] {
      return regions->state() == TeamRegions::State::open && regions->queue.idle()
                 ? procedure(ctx, call, *regions, first)
                 : wait_for_regions(ctx, call, procedure, *regions, first);
    }
  }
  return by_messages(ctx, call);
}

// A long message travels as a piece in each step. This is the size of a piece, in whole elements of
// `unit` bytes, where one slot holds a piece of each of `streams` messages.
inline std::size_t piece_size(const Context& ctx, Rank streams, std::size_t unit = 1) {
  const std::size_t wanted = ctx.tuning().segment_size;
  std::size_t piece = wanted == 0 ? kMaxSlot / 2 : std::min(wanted, kMaxSlot);
  if (streams > 1) piece = static_cast<std::uint32_t>(piece) / static_cast<std::uint32_t>(streams);
  piece = std::max(piece & -kPieceGranule, kMinPiece);
  return (unit & (unit - 1)) == 0 && unit <= kPieceGranule ? piece : piece - piece % unit;
}

}  // namespace minimpi::shared
