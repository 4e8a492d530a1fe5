#include "api/cpp/shrink.hpp"

#include <minimpi/group.hpp>

#include "api/cpp/group_state.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace embed {

Clock::time_point PendingShrink::check(Clock::time_point now) {
  if (!shrink_) {
    const bool limited = deadline_ != kNever;
    const Clock::duration patience = std::max(deadline_, started_) - started_;
    shrink_.emplace(group_.health(), limited ? std::optional(patience) : std::nullopt);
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
      group_.shrink_begun = false;
      finish(group_.member().error_for({Fault::minority}));
  }
  return done() ? kNever : shrink_->next_look();
}

void PendingShrink::succeed() {
  successor_ = group_.successor(shrink_->successor());
  if (const std::optional<Cause> failure = shrink_->successor_failure()) {
    successor_->health().mark_broken(*failure);
  }
  group_.member().log().write(LogLevel::info, "a group of {} has shrunk to {}",
                              group_.comm().size(), successor_->comm().size());
  finish();
}

void PendingShrink::withdraw() { shrink_->give_up(); }

namespace {

Request<Group> start_shrink(const std::shared_ptr<GroupState>& group, const Limit& limit,
                            bool in_background) {
  if (group->shrink_begun) fail(Fault::invalid_argument, "this group was shrunk before");
  auto shrinking = std::make_unique<PendingShrink>(*group);
  group->shrink_begun = true;
  shrinking->begin_waiting(limit);
  if (in_background) shrinking->move_to_background();
  return {group, std::move(shrinking)};
}

}  // namespace
}  // namespace embed

// The others need a second answer from this member, and would leave it out if it computed for long
// before it gave one. So the progress thread answers.
Request<Group> Group::ishrink(const Limit& limit) {
  const auto hold = state().lock();
  revoke();
  return embed::start_shrink(state_, limit, /*in_background=*/true);
}

Group Group::shrink(const Limit& limit) {
  const auto hold = state().lock();
  revoke();
  return embed::start_shrink(state_, limit, /*in_background=*/false).wait();
}

}  // namespace minimpi
