#include "api/cpp/shrink.hpp"

#include <algorithm>
#include <minimpi/group.hpp>

#include "api/cpp/group_state.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace embed {
namespace {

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

Clock::time_point PendingShrink::inspect(Clock::time_point now) {
  const Communicator& comm = group_.comm();
  Agreement& agreement = group_.agreement();
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    if (comm.engine().fate_of(comm.job_rank(rank)) != Fault::none) agreement.exclude(rank);
  }
  if (!agreement.joined()) agreement.join();
  if (runs_out_of_patience(now)) agreement.exclude_laggards();
  agreement.decide_if_ready();
  if (agreement.decision() || agreement.expelled()) {
    conclude();
  } else if (stop_.stop_requested()) {
    cancel();
  }
  return done() ? Clock::time_point::max() : next_tick_;
}

// Each exclusion needs a new answer from everyone, and so starts the wait anew. The wait is counted
// in ticks, so that a member that was itself frozen does not blame the others the moment it thaws.
bool PendingShrink::runs_out_of_patience(Clock::time_point now) {
  constexpr int kTicks = 4;
  if (deadline_ == Clock::time_point::max()) return false;
  const std::size_t excluded = group_.agreement().excluded().size();
  const bool anew = std::exchange(excluded_seen_, excluded) != excluded;
  if (!anew && now < next_tick_) return false;
  ticks_ = anew ? 0 : ticks_ + 1;
  next_tick_ = now + std::max<Clock::duration>((deadline_ - started_) / kTicks, {});
  return ticks_ >= kTicks;
}

void PendingShrink::conclude() {
  warn_other_successors();
  const Agreement& agreement = group_.agreement();
  if (!agreement.decision()) return fail({Fault::expelled});
  successor_ = group_.successor(without(group_.comm(), *agreement.decision()));
  group_.member().log().write(LogLevel::info, "a group of {} has shrunk to {}",
                              group_.comm().size(), successor_->comm().size());
  finish();
}

void PendingShrink::cancel() {
  if (done()) return;
  Agreement& agreement = group_.agreement();
  if (agreement.decision()) return conclude();
  agreement.exclude(group_.comm().rank());
  warn_other_successors();
  fail({Fault::cancelled});
}

// Another member may have decided on any set that this one announced along the way. If this one is
// not going to be in that group, the other must not wait for it there.
void PendingShrink::warn_other_successors() {
  const Communicator& comm = group_.comm();
  const Agreement& agreement = group_.agreement();
  Courier& courier = group_.member().courier();
  std::vector<Rank> announced;
  for (const Rank next : agreement.excluded()) {
    const Communicator other = without(comm, announced);
    const Communicator notices = other.view(derive_context(other.context(), kNoticeSalt));
    if (!agreement.decision()) {
      courier.send_to_all(notices, {Notice::Kind::revoked, notices.rank(), Fault::withdrawn});
      courier.send_to_all(notices, {Notice::Kind::exclude, notices.rank()});
    } else {
      for (Rank to = 0; to < notices.size(); ++to) {
        const Rank member = *group_.rank_of(other.job_rank(to));
        if (!std::ranges::binary_search(*agreement.decision(), member)) continue;
        courier.send(notices, to, {Notice::Kind::revoked, {}, Fault::expelled});
      }
    }
    announced.push_back(next);
  }
}

}  // namespace embed

Request<Group> Group::ishrink(const Limit& limit) {
  embed::GroupState& group = state();
  const auto hold = group.lock();
  if (group.agreement().joined()) fail(Fault::invalid_argument, "this group was shrunk before");
  revoke();
  auto shrinking = std::make_unique<embed::PendingShrink>(group);
  shrinking->enlist(limit);
  return {state_, std::move(shrinking)};
}

Group Group::shrink(const Limit& limit) { return ishrink(limit).wait(); }

}  // namespace minimpi
