#pragma once

#include <span>

#include "collectives/context.hpp"
#include "collectives/shapes/blocks.hpp"
#include "collectives/shapes/hypercube.hpp"
#include "collectives/shapes/tree.hpp"

namespace minimpi {

// The catalogue's message-passing entries, a table for each file of this folder. A cost counts the
// messages of all P ranks, unsegmented, and the rounds if a rank sends one and receives one in
// each.
std::span<const Algorithm> allgather_algorithms();
std::span<const Algorithm> allreduce_algorithms();
std::span<const Algorithm> alltoall_algorithms();
std::span<const Algorithm> barrier_algorithms();
std::span<const Algorithm> bcast_algorithms();
std::span<const Algorithm> gather_algorithms();
std::span<const Algorithm> reduce_algorithms();
std::span<const Algorithm> reduce_scatter_algorithms();
std::span<const Algorithm> scan_algorithms();
std::span<const Algorithm> scatter_algorithms();

inline constexpr Precondition kNoNeeds = {};
inline constexpr Precondition kTwoRanks = {"exactly 2 ranks",
                                           [](const Situation& now) { return now.size == 2; }};
inline constexpr Precondition kCommutative = {"a commutative operation",
                                              [](const Situation& now) { return now.commutative; }};

// Marks a row whose algorithm takes a segment size.
constexpr Algorithm segmented(Algorithm algorithm) {
  algorithm.segmented = true;
  return algorithm;
}

// Values of Algorithm::repeatable.
inline bool repeatable_for_two(const Situation& now) { return now.size <= 2; }
inline bool repeatable_if_folding_is(const Situation& now) {
  return flat_order(now) && FoldedHypercube::keeps_pairwise_order(now.size);
}
// It delegates the combining to the selected reduce.
inline bool repeatable_by_delegation(const Situation&) { return true; }

// The steps that several collectives share.

// A copy beside transfers that are under way. A long one pauses often, to keep them moving.
Task copy_in_pieces(Context& ctx, Payload from, Payload to);

// The same, with no coroutine for a short one.
inline Task copy_meanwhile(Context& ctx, const Payload& from, const Payload& to) {
  constexpr std::size_t kLong = 1 << 20;  // A shorter message is already on its way.
  if (from.size() > kLong) return copy_in_pieces(ctx, from, to);
  ctx.copy(from, to);
  return {};
}

Task bcast_linear(Context& ctx, const Call& call);
Task bcast_down(Context& ctx, Payload data, Tree tree);
Task reduce_linear(Context& ctx, const Call& call);

// Every rank starts with its own block in place. Nothing is sent to the rank `full`, which has all
// the blocks already, as the root of a broadcast does.
inline constexpr Rank kNoneIsFull = -1;
Task allgather_ring(Context& ctx, const Blocks& blocks, Rank full = kNoneIsFull);
Task allgather_doubling(Context& ctx, const Blocks& blocks, Rank full = kNoneIsFull);
Task allgather_bruck(Context& ctx, const Blocks& blocks, int radix, Rank full = kNoneIsFull);

inline Blocks blocks_to_send(const Context& ctx, const Call& call) {
  return {call.send_blocks, call.send, ctx.size()};
}
inline Blocks blocks_to_receive(const Context& ctx, const Call& call) {
  return {call.recv_blocks, call.recv, ctx.size()};
}

// How many unfinished transfers leave room for one more, under `max_requests`.
inline int room_for_one_more(const Context& ctx) {
  return ctx.tuning().max_requests == 0 ? INT32_MAX : ctx.tuning().max_requests - 1;
}

}  // namespace minimpi
