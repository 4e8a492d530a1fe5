#pragma once

#include "collectives/call.hpp"

// The neighbourhood collectives, as procedures for a Call whose `extra` is the Topology. A buffer
// is `send_blocks` or `recv_blocks` if that is not empty, and otherwise `send` or `recv` in equal
// parts; either way it has as many blocks as its Route says.
namespace minimpi::topo {

// Each neighbour gets all of `send`.
Task neighbour_allgather(Context& ctx, const Call& call);
// Each neighbour gets its own block.
Task neighbour_alltoall(Context& ctx, const Call& call);

}  // namespace minimpi::topo
