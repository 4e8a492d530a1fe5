#include "topo/neighbours.hpp"

#include <algorithm>

#include "collectives/context.hpp"
#include "runtime/error.hpp"
#include "topo/blocks.hpp"
#include "topo/topology.hpp"

namespace minimpi::topo {
namespace {

const Topology& topology_of(const Call& call) { return *static_cast<const Topology*>(call.extra); }

// One round. The sends go first, since the neighbours wait for nothing else.
Task exchange_with_neighbours(Context& ctx, const Call& call, Blocks out) {
  const Route& outgoing = topology_of(call).outgoing();
  const Route& incoming = topology_of(call).incoming();
  const Blocks in(call.recv_blocks, call.recv, incoming.blocks);
  Batch batch(ctx);
  for (const auto [peer, block] : outgoing.hops) batch.send(out[block], peer);
  for (const auto [peer, block] : incoming.hops) batch.recv(in[block], peer);
  for (std::size_t loop = 0; loop < std::min(outgoing.loops.size(), incoming.loops.size());
       ++loop) {
    ctx.copy(out[outgoing.loops[loop]], in[incoming.loops[loop]]);
  }
  co_await batch;
  // Programs do make such graphs, and only ask about them.
  if (outgoing.loops.size() != incoming.loops.size()) {
    fail(Fault::invalid_topology, "this rank is its own destination {} times, and source {} times",
         outgoing.loops.size(), incoming.loops.size());
  }
}

}  // namespace

Task neighbour_allgather(Context& ctx, const Call& call) {
  return exchange_with_neighbours(ctx, call, Blocks(call.send));
}

Task neighbour_alltoall(Context& ctx, const Call& call) {
  const Blocks out(call.send_blocks, call.send, topology_of(call).outgoing().blocks);
  return exchange_with_neighbours(ctx, call, out);
}

}  // namespace minimpi::topo
