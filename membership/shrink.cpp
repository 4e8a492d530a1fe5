#include "membership/shrink.hpp"

#include <algorithm>
#include <utility>

#include "membership/context_salts.hpp"

namespace minimpi::membership {
namespace {

// How long an attempt with no limit goes on without a quorum. News of a death may be on its way.
constexpr std::chrono::seconds kWaitForQuorum{1};

// Members that left out different ranks get different contexts, and so never hear each other.
Communicator without(const Communicator& comm, std::vector<Rank> left_out) {
  std::ranges::sort(left_out);
  ContextId context = derive_context(comm.context(), kShrinkSalt);
  std::vector<Rank> kept;
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    if (std::ranges::binary_search(left_out, rank)) {
      context = derive_context(context, kShrinkSalt + 1 + rank);
    } else {
      kept.push_back(rank);
    }
  }
  return comm.view(kept, context);
}

}  // namespace

ContextId agreement_context(ContextId group, std::uint64_t earlier_agreements) {
  return derive_context(derive_context(group, kAgreementSalt), earlier_agreements);
}

Shrink::Outcome Shrink::advance(Clock::time_point now) {
  Agreement& agreement = group_.agreement();
  const bool has_quorum = exclude_lost_members(now);
  if (!agreement.joined()) agreement.join(flags_);
  agreement.advance();

  const auto is_over = [&] { return agreement.decision() || agreement.expelled(); };
  if (!patience_ && has_quorum) {
    stage_seen_ = SIZE_MAX;
    next_tick_ = kNever;
  } else if (!is_over() && has_waited(patience_.value_or(kWaitForQuorum), now)) {
    if (!patience_ || !agreement.exclude_silent(agreement.laggards())) return Outcome::minority;
    agreement.advance();
    next_tick_ = now;
  }
  if (!is_over()) return Outcome::pending;
  warn_other_successors();
  return agreement.decision() ? Outcome::shrunk : Outcome::expelled;
}

// Excludes the members that the runtime has given up on. Returns whether the rest are a quorum.
bool Shrink::exclude_lost_members(Clock::time_point now) {
  const Communicator& comm = group_.comm();
  std::vector<Rank> gone;
  std::vector<Rank> unreachable;  // they may live on, beyond a partition
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    const Fault fate = group_.fate_of(rank);
    if (fate == Fault::none) continue;
    const bool may_live = fate != Fault::peer_left && fate != Fault::peer_died;
    (may_live || comm.engine().went_silent(comm.job_rank(rank)) ? unreachable : gone)
        .push_back(rank);
  }
  group_.update(now);  // the agreement must hear their last notices first
  for (const Rank rank : gone) group_.agreement().exclude_gone(rank);
  return group_.agreement().exclude_silent(unreachable);
}

// Each stage needs a new answer from everyone, and so starts the wait anew. The wait is counted in
// ticks, so that a member that was itself frozen does not blame the others the moment it thaws.
bool Shrink::has_waited(Clock::duration patience, Clock::time_point now) {
  constexpr int kTicks = 4;
  const std::size_t stage = group_.agreement().stage();
  const bool anew = std::exchange(stage_seen_, stage) != stage;
  if (!anew && now < next_tick_) return false;
  ticks_ = anew ? 0 : ticks_ + 1;
  next_tick_ = now + patience / kTicks;
  return ticks_ >= kTicks;
}

void Shrink::give_up() {
  Agreement& agreement = group_.agreement();
  if (agreement.decision()) return withdraw_from(successor(), [](Rank) { return true; });
  agreement.give_up();
  if (!agreement.joined()) agreement.join(flags_);
  warn_other_successors();
}

Communicator Shrink::successor() const {
  return without(group_.comm(), *group_.agreement().decision());
}

// A member that fell silent after all had accepted a group with it is still in that group.
std::optional<Cause> Shrink::successor_failure() const {
  const std::vector<Rank>& left_out = *group_.agreement().decision();
  const std::vector<Rank>& excluded = group_.agreement().excluded();
  if (excluded.size() == left_out.size()) return std::nullopt;
  const Rank late = excluded[left_out.size()];
  const Fault fate = group_.fate_of(late);
  const auto below = static_cast<Rank>(std::ranges::lower_bound(left_out, late) - left_out.begin());
  return Cause{fate != Fault::none ? fate : Fault::deadline, late - below};
}

// Others may have decided on the set of any round that this member has been in. If it is not going
// to be in that group, they must not wait for it there.
void Shrink::warn_other_successors() {
  const Agreement& agreement = group_.agreement();
  if (agreement.decision() && group_.membership().quorum() == Quorum::majority) return;
  const std::optional<std::vector<Rank>>& decision = agreement.decision();
  const auto decides_otherwise = [&](Rank job_rank) {
    return !decision || std::ranges::binary_search(*decision, *group_.rank_of(job_rank));
  };
  std::vector<Rank> left_out;
  for (const Rank next : agreement.excluded()) {
    if (decision && left_out.size() == decision->size()) return;
    withdraw_from(without(group_.comm(), left_out), decides_otherwise);
    left_out.push_back(next);
  }
}

// Revokes a successor that this member will not join, and leaves that one's own agreement.
void Shrink::withdraw_from(const Communicator& successor,
                           const std::function<bool(Rank job_rank)>& is_told) {
  NoticeSender& sender = group_.membership().sender();
  const Communicator notices = notices_of(successor);
  const Rank self = notices.rank();
  for (Rank to = 0; to < notices.size(); ++to) {
    if (to == self || !is_told(notices.job_rank(to))) continue;
    sender.send(notices, to, failure_notice(Notice::Kind::revoked, {Fault::withdrawn, self}));
    sender.send(notices, to, agreement_notice(Agreement::Step::exclude, self));
  }
}

}  // namespace minimpi::membership
