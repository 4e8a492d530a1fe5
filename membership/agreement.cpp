#include "membership/agreement.hpp"

#include <algorithm>
#include <utility>

namespace minimpi::membership {

Agreement::Agreement(int size, int self, Quorum quorum, Announce announce)
    : self_(self), quorum_(quorum), announce_(std::move(announce)), members_(size) {
  excluded_.reserve(members_.size());
}

void Agreement::join(Flags flags) {
  members_[self_].flags = flags;
  members_[self_].joined = true;
  announce_(Step::join, self_, flags);
  for (const int member : excluded_) announce_(Step::exclude, member, 0);
}

void Agreement::hear(int from, Step step, int subject, Flags flags) {
  Member& sender = members_[from];
  // The count of voters needs these two facts, even from a member that is otherwise ignored.
  sender.excludes_us |= step == Step::exclude && subject == self_;
  sender.gone |= step == Step::exclude && subject == from;
  if (is_over() || sender.excluded) return;
  switch (step) {
    case Step::join:
      sender.joined = true;
      sender.flags = flags;
      return;
    case Step::exclude:
      ++sender.round;
      return exclude(subject);
    case Step::accept:
      sender.proposal = {std::min(subject, sender.round), flags};
      sender.accepted_in = sender.round;
      return;
    case Step::decide:
      // Nobody decides before all who remain have accepted, this member among them.
      if (members_[self_].proposal.round != kNone) decide();
  }
}

void Agreement::exclude(int member) {
  if (is_over() || std::exchange(members_[member].excluded, true)) return;
  excluded_.push_back(member);
  if (joined()) announce_(Step::exclude, member, 0);
}

void Agreement::exclude_gone(int member) {
  members_[member].gone = true;
  exclude(member);
}

bool Agreement::exclude_silent(std::span<const int> silent) {
  const auto remains = [&](int member) { return !members_[member].excluded; };
  const auto leaving = static_cast<std::size_t>(std::ranges::count_if(silent, remains));
  if (!is_quorum(members_.size() - excluded_.size() - leaving)) return false;
  for (const int member : silent) exclude(member);
  return true;
}

bool Agreement::is_quorum(std::size_t remaining) const {
  const auto votes = [](const Member& member) { return !member.gone || member.excludes_us; };
  return quorum_ == Quorum::any ||
         std::cmp_greater(2 * remaining, std::ranges::count_if(members_, votes));
}

std::vector<int> Agreement::laggards() const {
  std::vector<int> found;
  for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
    const Member& member = members_[rank];
    if (rank == self_ || member.excluded) continue;
    const bool in_round = member.joined && member.round == round();
    if (has_accepted(self_) ? !has_accepted(rank) : !in_round) found.push_back(rank);
  }
  return found;
}

// What to accept in this round. Its round is kNone if it is too early to tell.
Agreement::Proposal Agreement::proposal() const {
  const Proposal& last = members_[self_].proposal;
  bool unanimous = last.round != kNone;
  Flags common = ~Flags{0};
  for (const Member& member : members_) {
    if (member.excluded) continue;
    // All work out the same proposal, so one member's word saves waiting for the rest.
    if (member.accepted_in == round()) return member.proposal;
    unanimous &= member.proposal.round == last.round;
    common &= member.flags;
  }
  if (!laggards().empty() || !has_quorum()) return {};
  return unanimous ? last : Proposal{round(), common};
}

void Agreement::advance() {
  if (!joined() || is_over()) return;
  if (!has_accepted(self_)) {
    const Proposal next = proposal();
    if (next.round == kNone) return;
    members_[self_].proposal = next;
    members_[self_].accepted_in = round();
    announce_(Step::accept, next.round, next.flags);
  }
  if (laggards().empty()) decide();
}

void Agreement::decide() {
  std::vector<int> left_out(excluded_.begin(), excluded_.begin() + members_[self_].proposal.round);
  std::ranges::sort(left_out);
  announce_(Step::decide, self_, 0);
  decision_ = std::move(left_out);
}

}  // namespace minimpi::membership
