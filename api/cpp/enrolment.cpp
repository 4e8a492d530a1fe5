#include "api/cpp/enrolment.hpp"

#include "api/cpp/group_state.hpp"
#include "collectives/context.hpp"
#include "membership/context_salts.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/os/descriptor_limit.hpp"

namespace minimpi::embed {
namespace {

// Only a connection tells at once of a death on another host, so each such pair makes one now. The
// lower rank calls, and the higher one answers.
Task connect_all(Context& ctx) {
  const Rank self = ctx.rank();
  Batch greetings(ctx);
  for (const bool calling : {true, false}) {
    for (Rank other = 0; other < ctx.size(); ++other) {
      if (ctx.comm().host_of(other) == ctx.comm().host_of(self)) continue;
      (self < other) == calling ? greetings.send({}, other) : greetings.recv({}, other);
    }
    co_await greetings;
  }
}

void require_descriptors_for(const Communicator& world) {
  std::size_t remote = 0;
  for (Rank other = 0; other < world.size(); ++other) {
    if (world.host_of(other) != world.host_of(world.rank())) ++remote;
  }
  os::require_descriptors(remote, fmt::format("connections to {} members", remote));
}

// Returns all the members' cards. One that has them may at once revoke its group, or die. That must
// not fail the others' join, so the cards go as plain messages, in a group of their own.
std::vector<MemberCard> meet(const std::shared_ptr<Member>& member, const Limit& limit) {
  const Communicator& world = member->world();
  Group group(std::make_shared<GroupState>(
      member, world.view(derive_context(world.context(), membership::kJoinSalt))));
  group.run(connect_all, limit);
  std::vector<MemberCard> cards{member->enrolment()->card()};
  if (group.rank() != 0) {
    group.send(control::pack(cards.front()), 0, 0, limit);
    return control::unpack<std::vector<MemberCard>>(group.recv_value<std::string>(0, 0, limit));
  }
  try {
    for (Rank rank = 1; rank < group.size(); ++rank) {
      cards.push_back(control::unpack<MemberCard>(group.recv_value<std::string>(rank, 0, limit)));
    }
    const std::string all = control::pack(cards);
    for (Rank rank = 1; rank < group.size(); ++rank) group.send(all, rank, 0, limit);
  } catch (const Error&) {
    group.revoke();  // which tells the others whom to blame
    throw;
  }
  return cards;
}

void check_cards(const std::vector<MemberCard>& cards) {
  std::set<std::string_view> names;
  for (const MemberCard& card : cards) {
    if (!names.insert(card.name).second) {
      fail(Fault::invalid_argument, "two members have the name '{}'", card.name);
    }
    if (card.address.empty() != cards.front().address.empty()) {
      fail(Fault::invalid_argument, "of '{}' and '{}', only one has the option listen",
           cards.front().name, card.name);
    }
  }
}

// A member that has restarted under its old name counts as another one. This member has not, though
// it takes a new incarnation whenever it is out of its group.
std::vector<std::string> names_only_in(const GroupState* group, const GroupState* other) {
  std::set<std::pair<std::string_view, std::uint64_t>> others;
  for (Rank rank = 0; other != nullptr && rank < other->comm().size(); ++rank) {
    others.emplace(other->card_of(rank).name, other->card_of(rank).incarnation);
  }
  std::vector<std::string> names;
  for (Rank rank = 0; group != nullptr && rank < group->comm().size(); ++rank) {
    if (other != nullptr && rank == group->comm().rank()) continue;
    const MemberCard& card = group->card_of(rank);
    if (!others.contains({card.name, card.incarnation})) names.push_back(card.name);
  }
  return names;
}

void carry_counters(const GroupState& previous, const GroupState& next, const Change& change) {
  auto hold = previous.lock();
  MemberCounters counters = previous.member().counters;
  hold.unlock();
  counters.members_admitted += change.joined.size();
  counters.members_dropped += change.left.size();
  hold = next.lock();
  next.member().counters = counters;
}

}  // namespace

std::shared_ptr<GroupState> form_group(const std::shared_ptr<Enrolment>& enrolment,
                                       std::unique_ptr<Bootstrap> bootstrap, const Limit& limit) {
  const auto member = std::make_shared<Member>(std::move(bootstrap), enrolment);
  require_descriptors_for(member->world());
  if (enrolment->name.empty()) enrolment->name = std::to_string(member->world().rank());
  std::vector<MemberCard> cards = meet(member, limit);
  const std::uint64_t epoch = std::ranges::max(cards, {}, &MemberCard::epoch).epoch;
  check_cards(cards);
  auto state = std::make_shared<GroupState>(member, member->world());
  const auto hold = state->lock();
  member->cards = std::move(cards);
  member->counters = {};
  state->make_whole(epoch + 1);
  return state;
}

Group replace_group(const std::shared_ptr<GroupState>& previous,
                    const std::shared_ptr<GroupState>& next) {
  if (!next) return {};
  Group group(next);
  if (next == previous) {
    const auto hold = next->lock();
    ++next->extra_handles;
    return group;
  }
  if (next->is_whole()) {
    const Change change{names_only_in(next.get(), previous.get()),
                        names_only_in(previous.get(), next.get())};
    if (previous) carry_counters(*previous, *next, change);
    if (const auto& callback = next->member().enrolment()->on_change) callback(group, change);
  }
  if (previous) {
    const auto hold = previous->lock();
    previous->lineage.replaced = true;
    previous->lineage.stand_in.reset();
  }
  return group;
}

}  // namespace minimpi::embed
