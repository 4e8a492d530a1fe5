#pragma once

#include "collectives/shared/state.hpp"
#include "collectives/shared/turn.hpp"

namespace minimpi::shared {

// An algorithm on an open channel. It begins by making a Turn of its last two arguments.
using ChannelProcedure = Task (*)(Context&, const Call&, Channel&, Stamp);

Task wait_for_channel(Context& ctx, const Call& call, ChannelProcedure procedure, Channel& channel,
                      Stamp first);

inline Grade grade_for(const Call& call, const Communicator& comm) {
  const bool size_unknown = call.kind == Collective::gatherv || call.kind == Collective::scatterv ||
                            call.kind == Collective::alltoallv ||
                            call.kind == Collective::alltoallw;
  return size_unknown || message_bytes(call, comm) > kSmallMessage ? Grade::large : Grade::small;
}

// Runs the procedure once the call's channel is open and earlier calls are done with it.
inline Task on_channel(Context& ctx, const Call& call, ChannelProcedure procedure) {
  if (std::unique_ptr<Attachment>* attachment = ctx.ordered_attachment()) [[likely]] {
    const Grade grade = grade_for(call, ctx.comm());
    std::unique_ptr<Channel>& channel =
        State::in(*attachment).channels[static_cast<std::size_t>(grade)];
    if (!channel) [[unlikely]] {
      // A simulated host has no memory to share.
      if (ctx.engine().job().shared_memory == nullptr) return by_messages(ctx, call);
      channel = std::make_unique<Channel>(ctx, grade);
    }
    const Stamp first = channel->number_call();
    if (first != 0 && channel->state() != Channel::State::refused) [[likely]] {
      return channel->state() == Channel::State::open && channel->queue.idle()
                 ? procedure(ctx, call, *channel, first)
                 : wait_for_channel(ctx, call, procedure, *channel, first);
    }
  }
  return by_messages(ctx, call);
}

// How many bytes of each of `streams` messages go into one slot.
inline std::size_t piece_size(const Context& ctx, Rank streams, std::size_t unit = 1) {
  const std::size_t wish = ctx.tuning().segment_size;
  std::size_t piece = wish == 0 ? kMaxSlot / 2 : std::min(wish, kMaxSlot);
  if (streams > 1) piece = static_cast<std::uint32_t>(piece) / static_cast<std::uint32_t>(streams);
  piece = std::max(piece & -kPieceGranule, kMinPiece);
  return (unit & (unit - 1)) == 0 && unit <= kPieceGranule ? piece : piece - piece % unit;
}

// The part of a message that travels in one step. Past the message's end it is empty.
inline Payload piece_of(const Payload& message, Step step, std::size_t piece) {
  const std::size_t offset = std::min(step * piece, message.size());
  return message.slice(offset, std::min(piece, message.size() - offset));
}

}  // namespace minimpi::shared
