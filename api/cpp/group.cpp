#include <minimpi/cartesian.hpp>

#include "api/cpp/group_state.hpp"
#include "runtime/error.hpp"
#include "topo/dims.hpp"
#include "topo/split.hpp"

namespace minimpi {
namespace {

// Some of the parent's ranks, as its next child. Siblings differ in their first rank.
std::shared_ptr<embed::GroupState> make_part(embed::GroupState& parent,
                                             std::span<const Rank> ranks) {
  const auto hold = parent.lock();
  parent.throw_if_refused(embed::Scope::Kind::collective, {});
  const ContextId context = derive_context(parent.next_context(), ranks.front());
  return parent.child(parent.comm().view(ranks, context));
}

topo::Grid grid_for(Rank size, std::vector<Axis> axes) {
  std::vector<int> extents;
  for (const Axis& axis : axes) extents.push_back(axis.extent);
  topo::balance_dims(size, extents);
  for (std::size_t i = 0; i < axes.size(); ++i) axes[i].extent = extents[i];
  return topo::Grid(std::move(axes));
}

const MemberCard& checked_card(const embed::GroupState& group, Rank rank) {
  if (rank < 0 || rank >= group.comm().size()) {
    fail(Fault::invalid_rank, "there is no rank {} in a group of {}", rank, group.comm().size());
  }
  return group.card_of(rank);
}

}  // namespace

Group& Group::operator=(Group&& other) noexcept {
  Group taken(std::move(other));
  std::swap(state_, taken.state_);
  return *this;
}

Group::~Group() {
  if (!state_) return;
  const auto hold = state_->lock();
  if (state_->extra_handles == 0) {
    state_->cancel_all();
    while (embed::RequestState* request = state_->requests.pop_front()) request->release_group();
  } else {
    --state_->extra_handles;
  }
}

Rank Group::rank() const { return state().comm().rank(); }
Rank Group::size() const { return state().comm().size(); }
std::span<const Rank> Group::members() const { return *state().comm().members(); }

const std::string& Group::name_of(Rank rank) const { return checked_card(state(), rank).name; }
const std::string& Group::address_of(Rank rank) const {
  return checked_card(state(), rank).address;
}
std::uint64_t Group::epoch() const { return state().lineage.epoch; }

std::optional<Rank> Group::rank_of(std::string_view name) const {
  for (Rank rank = 0; rank < size(); ++rank) {
    if (name_of(rank) == name) return rank;
  }
  return std::nullopt;
}

std::vector<Rank> Group::dead() const {
  embed::GroupState& group = state();
  const auto hold = group.lock();
  group.member().read_arrivals();
  group.read_notices();
  std::vector<Rank> ranks;
  for (Rank rank = 0; rank < size(); ++rank) {
    if (group.health().fate_of(rank) != Fault::none) ranks.push_back(rank);
  }
  return ranks;
}

MemberCounters Group::counters() const {
  const auto hold = state().lock();
  return state_->member().counters;
}

bool Group::take_state_into(const MakeRoom& make_room) {
  const auto hold = state().lock();
  auto& handed = state_->lineage.handed_state;
  if (!handed) return false;
  const Payload room = make_room(handed->size()).payload;
  if (room.size() != handed->size()) {
    fail(Fault::invalid_count, "the {}-byte state is no value of the type asked for",
         handed->size());
  }
  room.write(0, *handed);
  handed.reset();
  return true;
}

Group Group::duplicate() {
  embed::GroupState& group = state();
  const auto hold = group.lock();
  group.throw_if_refused(embed::Scope::Kind::collective, {});
  return Group(group.child(group.comm().view(group.next_context())));
}

Group Group::split(int color, int key, const Limit& limit) {
  const auto choices = allgather(topo::SplitChoice{color, key}, limit);
  return Group(make_part(state(), topo::ranks_with_color(choices, color)));
}

void Group::revoke() {
  embed::GroupState& group = state();
  const auto hold = group.lock();
  // The others should hear of a failure that is known here, rather than of this call.
  group.engine().progress();
  group.read_notices();
  group.revoke();
  group.read_notices();
}

Cartesian::Cartesian(Group& parent, std::vector<Axis> axes) {
  topo::Grid shape = grid_for(parent.size(), std::move(axes));
  state_ = std::move(parent.duplicate().state_);
  state_->topology.emplace(std::move(shape), rank());
}

const topo::Grid& Cartesian::grid() const { return *state().topology->as<topo::Grid>(); }

Cartesian::Shift Cartesian::shift(std::size_t axis, int steps) const {
  return {grid().shifted(rank(), axis, -std::int64_t{steps}).value_or(kNobody),
          grid().shifted(rank(), axis, steps).value_or(kNobody)};
}

Cartesian Cartesian::slice(const std::vector<bool>& keep) {
  topo::Grid::Slice part = grid().slice(rank(), keep);
  Cartesian sliced;
  sliced.state_ = make_part(state(), part.ranks);
  sliced.state_->topology.emplace(std::move(part.grid), sliced.rank());
  return sliced;
}

}  // namespace minimpi
