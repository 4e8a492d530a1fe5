#include "collectives/closing_barrier.hpp"

#include <vector>

#include "collectives/execution.hpp"
#include "collectives/shapes/tree.hpp"

namespace minimpi {
namespace {

constexpr std::uint64_t kClosingSalt = ~std::uint64_t{3};

// Up a binomial tree and down again. Each flag ends up set everywhere if any rank has set it.
Task merge_states(Context& ctx, const Call& call) {
  auto& merged = *reinterpret_cast<ClosingState*>(call.recv.data());
  const Tree tree = binomial_tree(ctx.rank(), ctx.size(), 0);
  for (const Rank child : tree.children()) {
    ClosingState below;
    co_await ctx.recv({&below, sizeof below}, child);
    merged.stays |= below.stays;
    merged.expects_messages |= below.expects_messages;
  }
  if (tree.parent) {
    co_await ctx.send(call.recv, *tree.parent);
    co_await ctx.recv(call.recv, *tree.parent);
  }
  Batch sends(ctx);
  for (const Rank child : tree.children()) sends.send(call.recv, child);
  co_await sends;
}

// A barrier can overtake a message that travels by another route. But those between two ranks
// arrive in order, so every rank sends an empty one after the rest, to each rank that expects any.
Task send_end_marks(Context& ctx, const Call& call) {
  const auto expects = [&](Rank rank) { return call.recv.data()[rank] != std::byte{0}; };
  Batch marks(ctx);
  for (Rank peer = 0; peer < ctx.size(); ++peer) {
    if (expects(ctx.rank())) marks.recv({}, peer);
    if (expects(peer)) marks.send({}, peer);
  }
  co_await marks;
}

}  // namespace

bool closing_barrier(Workspace& workspace, const Communicator& world, ClosingState own) {
  Team team(workspace, world.view(derive_context(world.context(), kClosingSalt)));
  ClosingState all = own;
  run(team, {.kind = Collective::other, .recv = {&all, sizeof all}, .procedure = merge_states});
  if (all.expects_messages) {
    std::vector<std::byte> flags(static_cast<std::size_t>(world.size()));
    const Payload who_expects{flags.data(), flags.size()};
    run(team, {.kind = Collective::allgather,
               .send = {&own.expects_messages, 1},
               .recv = who_expects,
               .procedure = find_algorithm(Collective::allgather, "sparbit").procedure});
    run(team, {.kind = Collective::other, .recv = who_expects, .procedure = send_end_marks});
  }
  return all.stays;
}

}  // namespace minimpi
