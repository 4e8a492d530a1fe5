// shrink() and agree(), which both run a group's Agreement.
#include "api/cpp/shrink.hpp"

#include "api/cpp/enrolment.hpp"
#include "api/cpp/group_state.hpp"
#include "membership/shrink.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace embed {
namespace {

// Its limit is no deadline for the whole: it is how long each answer may take.
class PendingShrink final : public Pending {
 public:
  enum class Purpose : std::uint8_t { shrink, regroup, agree };

  PendingShrink(std::shared_ptr<GroupState> group, Purpose purpose,
                membership::Agreement::Flags flags)
      : Pending(*group, {Scope::Kind::shrink}),
        kept_group_(std::move(group)),
        purpose_(purpose),
        own_flags_(flags) {}

  Clock::time_point check(Clock::time_point now) override {
    if (!shrink_) {
      const bool limited = deadline_ != kNever;
      const Clock::duration patience = std::max(deadline_, started_) - started_;
      shrink_.emplace(group_.health(), limited ? std::optional(patience) : std::nullopt,
                      own_flags_);
    }
    using Outcome = membership::Shrink::Outcome;
    switch (shrink_->advance(now)) {
      case Outcome::pending:
        if (stop_.stop_requested()) cancel();
        break;
      case Outcome::shrunk:
        succeed();
        break;
      case Outcome::expelled:
        finish(group_.member().error_for({Fault::expelled}));
        break;
      case Outcome::minority:
        // A shrink may be tried again, but the next agree() is another agreement.
        if (purpose_ == Purpose::agree) shrink_->give_up();
        group_.shrink_begun = false;
        finish(group_.member().error_for({Fault::minority}));
    }
    return done() ? kNever : shrink_->next_look();
  }

  // The request shares it, and may outlast this.
  const std::shared_ptr<Decision> outcome = std::make_shared<Decision>();

 private:
  void withdraw() override {
    if (shrink_) shrink_->give_up();
  }

  void succeed() {
    Decision& decision = *outcome;
    decision.flags = shrink_->flags();
    if (purpose_ == Purpose::agree) {
      const auto& left_out = *group_.health().agreement().decision();
      decision.left_out.assign(left_out.begin(), left_out.end());
      return finish();
    }
    decision.successor = group_.successor(shrink_->successor());
    GroupState& next = *decision.successor;
    if (const std::optional<Cause> failure = shrink_->successor_failure()) {
      next.health().mark_broken(*failure);
    }
    const Rank size = next.comm().size();
    if (decision.flags == 0) {
      group_.member().log().write(LogLevel::info, "a group of {} has shrunk to {}",
                                  group_.comm().size(), size);
    }
    const Rank min_size = group_.member().enrolment()->min_size();
    if (purpose_ != Purpose::shrink || !next.is_whole() ||
        (size >= min_size && !next.lacks_majority())) {
      decision.predecessor = kept_group_;
      return finish();
    }
    group_.lineage.stand_in = std::move(decision.successor);  // for a regroup() to go on from
    finish(std::make_exception_ptr(size < min_size ? too_few_members(size, min_size)
                                                   : Cause{Fault::minority}.error()));
  }

  std::shared_ptr<GroupState> kept_group_;  // for agree(), a copy of the request's
  Purpose purpose_;
  membership::Agreement::Flags own_flags_;
  std::optional<membership::Shrink> shrink_;
};

// The other members need a second answer from this one, and would leave it out if it computed for
// long before it gave one. So for a nonblocking call, the progress thread answers.
template <class Result, class Convert>
Request<Result> start_agreement(const std::shared_ptr<GroupState>& group,
                                PendingShrink::Purpose purpose, membership::Agreement::Flags flags,
                                const Limit& limit, bool in_background, Convert convert) {
  const auto hold = group->lock();
  const bool on_copy = purpose == PendingShrink::Purpose::agree;
  const std::shared_ptr<GroupState> agreeing = on_copy ? group->next_agreement_copy() : group;
  if (agreeing->shrink_begun) fail(Fault::invalid_argument, "this group was shrunk before");
  auto pending = std::make_unique<PendingShrink>(agreeing, purpose, flags);
  std::function<Result()> take = [outcome = pending->outcome, convert] {
    return convert(std::move(*outcome));
  };
  agreeing->shrink_begun = true;
  pending->begin_waiting(limit);
  if (in_background) pending->move_to_background();
  return {AnyRequest(group, std::move(pending)), std::move(take)};
}

Request<Group> start_shrink(const std::shared_ptr<GroupState>& group, const Limit& limit,
                            bool in_background) {
  return start_agreement<Group>(group, PendingShrink::Purpose::shrink, 0, limit, in_background,
                                [](Decision&& decision) {
                                  return replace_group(std::exchange(decision.predecessor, nullptr),
                                                       std::exchange(decision.successor, nullptr));
                                });
}

// Whoever is left out may not know the result, so the group cannot go on as it is.
Request<std::uint32_t> start_agree(const std::shared_ptr<GroupState>& group, std::uint32_t flags,
                                   const Limit& limit, bool in_background) {
  return start_agreement<std::uint32_t>(
      group, PendingShrink::Purpose::agree, flags, limit, in_background,
      [weak = std::weak_ptr(group)](const Decision& decision) {
        const std::shared_ptr<GroupState> own = weak.lock();
        if (!own) return decision.flags;
        const auto hold = own->lock();
        for (const Rank rank : decision.left_out) {
          const Fault fate = own->health().fate_of(rank);
          own->health().mark_broken({fate != Fault::none ? fate : Fault::deadline, rank});
        }
        return decision.flags;
      });
}

void refuse_during_regroup(const GroupState& group) {
  const auto hold = group.lock();
  if (group.lineage.regrouping) fail(Fault::invalid_argument, "this group is regrouping already");
}

}  // namespace

Decision decide_on_successor(const std::shared_ptr<GroupState>& group,
                             membership::Agreement::Flags flags, const Limit& limit) {
  return start_agreement<Decision>(group, PendingShrink::Purpose::regroup, flags, limit,
                                   /*in_background=*/false, std::identity())
      .wait();
}

void withdraw_from(GroupState& group) {
  const auto hold = group.lock();
  group.revoke();
  if (!std::exchange(group.shrink_begun, true)) membership::Shrink(group.health(), {}).give_up();
}

Error too_few_members(Rank size, Rank min_size) {
  return {Fault::minority,
          fmt::format("the group has {} members, and its minimum size is {}", size, min_size)};
}

}  // namespace embed

Request<Group> Group::ishrink(const Limit& limit) {
  embed::refuse_during_regroup(state());
  revoke();
  return embed::start_shrink(state_, limit, /*in_background=*/true);
}

Group Group::shrink(const Limit& limit) {
  embed::refuse_during_regroup(state());
  revoke();
  return embed::start_shrink(state_, limit, /*in_background=*/false).wait();
}

Request<std::uint32_t> Group::iagree(std::uint32_t flags, const Limit& limit) {
  return embed::start_agree(state().shared_from_this(), flags, limit, /*in_background=*/true);
}

std::uint32_t Group::agree(std::uint32_t flags, const Limit& limit) {
  return embed::start_agree(state().shared_from_this(), flags, limit, /*in_background=*/false)
      .wait();
}

}  // namespace minimpi
