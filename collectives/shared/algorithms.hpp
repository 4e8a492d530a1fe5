#pragma once

#include "collectives/context.hpp"

// The algorithms that use shared memory. docs/shared-collectives.md describes them.
namespace minimpi::shared {

// Who sends to whom. Each stands for a collective and its `v` and `w` forms.
enum class Pattern : std::uint8_t { bcast, gather, scatter, allgather, alltoall };

// For ranks of one host.
Task barrier_flags(Context& ctx, const Call& call);
template <Pattern kPattern>
Task move_through_slots(Context& ctx, const Call& call);
Task reduce_flat(Context& ctx, const Call& call);
Task reduce_sliced(Context& ctx, const Call& call);
Task scan_blocks(Context& ctx, const Call& call);

// For many ranks of one host: up and down a tree of caches and sockets.
Task barrier_hierarchical(Context& ctx, const Call& call);
Task allgather_hierarchical(Context& ctx, const Call& call);
Task reduce_hierarchical(Context& ctx, const Call& call);

// For several hosts: a phase within each, and one among their leaders.
Task barrier_two_level(Context& ctx, const Call& call);
Task bcast_two_level(Context& ctx, const Call& call);
Task allgather_two_level(Context& ctx, const Call& call);
Task reduce_two_level(Context& ctx, const Call& call);
Task allreduce_two_level(Context& ctx, const Call& call);

}  // namespace minimpi::shared
