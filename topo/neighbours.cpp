#include "topo/neighbours.hpp"

#include <algorithm>

#include "collectives/context.hpp"
#include "collectives/shapes/blocks.hpp"
#include "runtime/error.hpp"
#include "topo/topology.hpp"

namespace minimpi::topo {
namespace {

const Topology& topology_of(const Call& call) { return *static_cast<const Topology*>(call.extra); }

// One round. The sends go first, since the neighbours wait for nothing else. If `personal`, each
// neighbour gets a block of its own, and otherwise all of `send`.
Task exchange_with_neighbours(Context& ctx, const Call& call, bool personal) {
  const Route& outgoing = topology_of(call).outgoing();
  const Route& incoming = topology_of(call).incoming();
  const Blocks in(call.recv_blocks, call.recv, static_cast<Rank>(incoming.blocks));
  const Blocks sent(call.send_blocks, call.send, static_cast<Rank>(outgoing.blocks));
  const auto out = [&](int block) { return personal ? sent[block] : call.send; };
  Batch batch(ctx);
  for (const auto [peer, block] : outgoing.hops) batch.send(out(block), peer);
  for (const auto [peer, block] : incoming.hops) batch.recv(in[block], peer);
  for (std::size_t loop = 0; loop < std::min(outgoing.loops.size(), incoming.loops.size());
       ++loop) {
    ctx.copy(out(outgoing.loops[loop]), in[incoming.loops[loop]]);
  }
  co_await batch;
  // This is not checked when the graph is made, since a program may only want to ask about it.
  if (outgoing.loops.size() != incoming.loops.size()) {
    fail(Fault::invalid_topology, "this rank is its own destination {} times, and source {} times",
         outgoing.loops.size(), incoming.loops.size());
  }
}

}  // namespace

Task neighbour_allgather(Context& ctx, const Call& call) {
  return exchange_with_neighbours(ctx, call, /*personal=*/false);
}

Task neighbour_alltoall(Context& ctx, const Call& call) {
  return exchange_with_neighbours(ctx, call, /*personal=*/true);
}

}  // namespace minimpi::topo
