// Collectives over several hosts. Ranks of one host work through shared memory, and only one leader
// from each uses the network. Each phase runs whichever algorithm is selected for its own ranks.

#include <algorithm>
#include <map>
#include <numeric>

#include "collectives/ops/reducer.hpp"
#include "collectives/shapes/blocks.hpp"
#include "collectives/shared/algorithms.hpp"
#include "collectives/shared/dispatch.hpp"

namespace minimpi::shared {

Levels::Levels(Team& team) : first_of_host{0} {
  const Communicator& comm = team.comm();
  std::map<int, Rank> host_numbers;
  std::vector<Rank> leader_ranks;
  std::vector<Rank> neighbours;
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    const auto [entry, is_new] =
        host_numbers.try_emplace(comm.host_of(rank), static_cast<Rank>(leader_ranks.size()));
    if (is_new) {
      leader_ranks.push_back(rank);
      first_of_host.push_back(0);
    }
    const Rank number = entry->second;
    positions.push_back({number, first_of_host[static_cast<std::size_t>(number) + 1]++});
    if (comm.host_of(rank) == comm.host_of(comm.rank())) neighbours.push_back(rank);
  }
  std::partial_sum(first_of_host.begin(), first_of_host.end(), first_of_host.begin());

  own_leader = neighbours.front();
  host.emplace(team.workspace(), comm.view(neighbours, derive_context(comm.context(), 0)));
  if (own_leader == comm.rank()) {
    leaders.emplace(team.workspace(), comm.view(leader_ranks, derive_context(comm.context(), 1)));
  }
}

namespace {

// One call's phases. A phase begins whenever the one before ends, so calls in flight together could
// reach the host's regions in any order. Instead they queue up, and run one after the other.
class Phases {
 public:
  explicit Phases(Context& ctx)
      : ctx_(ctx),
        ordered_(ctx.ordered_attachment() != nullptr),
        levels_(levels_of(ctx)),
        entry_(ordered_ ? levels_.queue : unshared_, ctx) {}

  CallQueue::Entry::Wait earlier_calls() { return entry_.front(); }
  const Levels& levels() const { return levels_; }
  const Levels::Position& position(Rank rank) const {
    return levels_.positions[static_cast<std::size_t>(rank)];
  }
  bool leads() const { return levels_.leaders.has_value(); }
  bool on_host_of(Rank rank) const { return position(rank).host == position(ctx_.rank()).host; }

  Task in_host(const Call& call) { return delegate(ctx_, *levels_.host, call, ordered_); }
  // Nothing, on the other ranks.
  Task among_leaders(const Call& call) {
    return leads() ? delegate(ctx_, *levels_.leaders, call) : Task();
  }

 private:
  static Levels& levels_of(Context& ctx) {
    std::unique_ptr<Attachment>* ordered = ctx.ordered_attachment();
    State& state = State::in(ordered != nullptr ? *ordered : ctx.team().attachment());
    if (!state.levels) state.levels = std::make_unique<Levels>(ctx.team());
    return *state.levels;
  }

  Context& ctx_;
  bool ordered_;
  Levels& levels_;
  CallQueue unshared_;
  CallQueue::Entry entry_;
};

// Long vectors go through all the phases a segment at a time, so that the phases overlap.
Segments segments_of(const Context& ctx, const Call& call) {
  return {call.input().size(), ctx.tuning().segment_size, call.reducer->unit()};
}

// Reduces to rank 0 of a phase, whose operand may already lie in `sum`.
Call reduction_into(const Payload& sum, const Payload& operand, bool in_place, const Call& call) {
  return {.kind = Collective::reduce,
          .in_place = in_place,
          .send = operand,
          .recv = sum,
          .reducer = call.reducer};
}

}  // namespace

Task barrier_two_level(Context& ctx, const Call& call) {
  Phases phases(ctx);
  co_await phases.earlier_calls();
  Task phase = phases.in_host(call);
  co_await phase;
  phase = phases.among_leaders(call);
  co_await phase;
  phase = phases.in_host(call);
  co_await phase;
}

Task bcast_two_level(Context& ctx, const Call& call) {
  Phases phases(ctx);
  co_await phases.earlier_calls();
  const Levels::Position root = phases.position(call.root);
  const bool at_home = phases.on_host_of(call.root);
  const Call across{.kind = Collective::bcast, .root = root.host, .recv = call.recv};
  const Call within{
      .kind = Collective::bcast, .root = at_home ? root.rank_in_host : 0, .recv = call.recv};

  // A leader that lacks the data gets it first.
  const bool within_first = at_home && root.rank_in_host != 0;
  Task phase = within_first ? phases.in_host(within) : phases.among_leaders(across);
  co_await phase;
  phase = within_first ? phases.among_leaders(across) : phases.in_host(within);
  co_await phase;
}

// The blocks travel sorted by host, and each rank then puts them in rank order.
Task allgather_two_level(Context& ctx, const Call& call) {
  Phases phases(ctx);
  co_await phases.earlier_calls();
  const Partition blocks(call.recv.size(), ctx.size());
  const Scratch sorted(ctx, call.recv.size());
  const std::vector<Rank>& starts = phases.levels().first_of_host;
  std::vector<Payload> of_host;
  for (std::size_t host = 0; host + 1 < starts.size(); ++host) {
    of_host.push_back(blocks.of(sorted, starts[host], starts[host + 1]));
  }

  Task phase =
      phases.in_host({.kind = Collective::gather,
                      .send = call.in_place ? blocks.of(call.recv, ctx.rank()) : call.send,
                      .recv = of_host[static_cast<std::size_t>(phases.position(ctx.rank()).host)]});
  co_await phase;
  phase = phases.among_leaders(
      {.kind = Collective::allgatherv, .in_place = true, .recv_blocks = of_host});
  co_await phase;
  phase = phases.in_host({.kind = Collective::bcast, .recv = sorted.slice(0, sorted.size())});
  co_await phase;

  for (Rank rank = 0; rank < ctx.size(); ++rank) {
    const auto [host, rank_in_host] = phases.position(rank);
    ctx.copy(blocks.of(sorted, starts[static_cast<std::size_t>(host)] + rank_in_host),
             blocks.of(call.recv, rank));
  }
}

Task reduce_two_level(Context& ctx, const Call& call) {
  Phases phases(ctx);
  co_await phases.earlier_calls();
  const Levels::Position root = phases.position(call.root);
  const bool is_root = ctx.rank() == call.root;
  const bool root_leader = phases.leads() && phases.on_host_of(call.root);
  const Segments segments = segments_of(ctx, call);
  const Scratch spare(ctx, phases.leads() && !is_root ? segments.largest() : 0);

  for (Step step = 0; step < segments.count(); ++step) {
    const Payload operand = segments.of(call.input(), step);
    const Payload sum = is_root ? segments.of(call.recv, step)
                                : spare.slice(0, std::min(spare.size(), operand.size()));
    Task phase =
        phases.in_host(reduction_into(sum, operand, call.in_place && phases.leads(), call));
    co_await phase;
    Call across = reduction_into(sum, sum, root_leader, call);
    across.root = root.host;
    phase = phases.among_leaders(across);
    co_await phase;

    if (root_leader && !is_root) {
      co_await ctx.send(sum, call.root);
    } else if (is_root && !root_leader) {
      co_await ctx.recv(sum, phases.levels().own_leader);
    }
  }
}

Task allreduce_two_level(Context& ctx, const Call& call) {
  Phases phases(ctx);
  co_await phases.earlier_calls();
  const Segments segments = segments_of(ctx, call);

  for (Step step = 0; step < segments.count(); ++step) {
    const Payload sum = segments.of(call.recv, step);
    const Payload operand = segments.of(call.input(), step);
    Task phase =
        phases.in_host(reduction_into(sum, operand, call.in_place && phases.leads(), call));
    co_await phase;
    phase = phases.among_leaders(
        {.kind = Collective::allreduce, .in_place = true, .recv = sum, .reducer = call.reducer});
    co_await phase;
    phase = phases.in_host({.kind = Collective::bcast, .recv = sum});
    co_await phase;
  }
}

}  // namespace minimpi::shared
