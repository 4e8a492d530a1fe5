#include "api/cpp/group_state.hpp"

#include <algorithm>
#include <thread>

#include "api/cpp/enrolment.hpp"
#include "collectives/selection/selector.hpp"
#include "membership/context_salts.hpp"
#include "membership/shrink.hpp"

namespace minimpi::embed {
namespace {

// The wait of a blocking call, which withdraws its own operation.
class BlockedCall final : public Pending {
 public:
  BlockedCall(GroupState& group, const Scope& scope, const std::function<bool()>& holds)
      : Pending(group, scope), holds_(holds) {}
  bool has_arrived() const override { return holds_(); }

 private:
  const std::function<bool()>& holds_;
};

}  // namespace

GroupState::GroupState(std::shared_ptr<Member> member, const Communicator& comm,
                       std::shared_ptr<GroupState> parent)
    : member_(std::move(member)),
      parent_(std::move(parent)),
      lock_(member_->lock()),
      health_(member_->membership(), comm, parent_ ? &parent_->health_ : nullptr,
              [this] { on_health_change(); }) {
  const auto hold = lock();
  if (parent_) lineage.epoch = parent_->lineage.epoch;
  team_.emplace(member_->workspace(), comm);
  if (parent_ && parent_->team().selector().keeps_to_messages())
    team_->selector().keep_to_messages();
  calls_ = &member_->membership().open_call_log(comm);
}

GroupState::~GroupState() {
  const auto hold = lock();
  regrouping_copy_.reset();
  if (linked()) unlink();
  member_->or_fail_operations([this] {
    member_->membership().retire(comm(), {team_->comm().context()},
                                 health_.cause() || last_timeout_);
  });
  team_.reset();
}

std::shared_ptr<GroupState> GroupState::child(const Communicator& comm) {
  return std::make_shared<GroupState>(member_, comm, shared_from_this());
}

std::shared_ptr<GroupState> GroupState::successor(const Communicator& comm) const {
  auto next = std::make_shared<GroupState>(member_, comm);
  next->whole_ = whole_;
  next->lineage = {.epoch = lineage.epoch + 1, .confirmed = lineage.confirmed};
  return next;
}

std::shared_ptr<GroupState> GroupState::regrouping_copy() {
  const auto hold = lock();
  if (!regrouping_copy_) {
    // As a child it is revoked with this group, but it must not own its owner.
    const std::shared_ptr<GroupState> unowned(std::shared_ptr<void>(), this);
    const ContextId context = derive_context(comm().context(), membership::kRegroupSalt);
    regrouping_copy_ = std::make_shared<GroupState>(member_, comm().view(context), unowned);
    // Mapping shared regions for its few calls would be a third of the work of an admission.
    regrouping_copy_->team().selector().keep_to_messages();
  }
  return regrouping_copy_;
}

// All notices of one agreement have come by the end of the next.
std::shared_ptr<GroupState> GroupState::next_agreement_copy() {
  constexpr std::size_t kMostKept = 4;
  if (agreement_copies_.size() == kMostKept) agreement_copies_.pop_front();
  const ContextId context = membership::agreement_context(comm().context(), agreements_++);
  return agreement_copies_.emplace_back(
      std::make_shared<GroupState>(member_, comm().view(context)));
}

std::vector<std::string> GroupState::names() const {
  std::vector<std::string> all;
  for (Rank rank = 0; rank < comm().size(); ++rank) all.push_back(card_of(rank).name);
  return all;
}

void GroupState::make_whole(std::uint64_t epoch) {
  whole_ = true;
  lineage = {.epoch = epoch, .confirmed = comm().members()};
}

bool GroupState::lacks_majority() const {
  const Enrolment& enrolment = *member_->enrolment();
  return enrolment.listener && !enrolment.allows_minority() &&
         2 * comm().members()->size() <= lineage.confirmed->size();
}

void GroupState::on_health_change() {
  must_check_ = true;
  lock_.notify_waiters();
}

void GroupState::read_notices() noexcept {
  member_->mark_active(*this);
  member_->check_operations();
}

std::exception_ptr GroupState::find_refusal(Scope::Kind kind, const Limit& limit) {
  read_notices();
  const bool collective = kind == Scope::Kind::collective;
  if (health_.revoked() || (collective && health_.cause())) {
    return member_->error_for(*health_.cause());
  }
  if (!limit.stop.stop_requested()) return nullptr;
  if (collective) give_up_collective();
  return member_->error_for({Fault::cancelled});
}

void GroupState::await_as_pending(const Scope& scope, const Limit& limit,
                                  const std::function<bool()>& holds) {
  BlockedCall call(*this, scope, holds);
  call.begin_waiting(limit);
  call.wait();
  if (call.error() && !holds()) std::rethrow_exception(call.error());
}

void GroupState::add(Pending& pending, Clock::time_point now) {
  pending_.push_back(pending);
  member_->mark_active(*this);
  next_check_ = std::min(next_check_, pending.check(now));
}

Clock::time_point GroupState::check_operations(Clock::time_point now, bool forced) {
  health_.update(now);
  must_check_ |= forced || now >= next_check_;
  // Ending one operation may break the group, and then the others are checked again.
  while (std::exchange(must_check_, false)) {
    next_check_ = kNever;
    for (Pending* each = pending_.first(); each != nullptr;) {
      next_check_ = std::min(next_check_, std::exchange(each, pending_.after(*each))->check(now));
    }
  }
  return next_check_;
}

std::optional<Cause> GroupState::obstacle(const Scope& scope) {
  if (health_.revoked() || scope.kind == Scope::Kind::collective) return health_.cause();
  return *scope.peer == kAnySource ? health_.take_any_source_failure() : std::nullopt;
}

// Of many collectives that wait at once, one asks in each interval.
Clock::time_point GroupState::time_to_compare_calls(Clock::time_point started) const {
  constexpr std::chrono::milliseconds kInterval{20};
  return std::max(started, calls_compared_at_) + kInterval;
}

void GroupState::compare_calls(std::uint64_t number, Clock::time_point now) {
  calls_compared_at_ = now;
  member_->membership().compare_calls(*calls_, number);
}

// Lets go of the lock for a moment if the operation cannot be ended yet, and returns whether it
// did.
bool GroupState::yield_to_operator(const Pending& pending) const {
  if (!pending.in_user_function()) return false;
  const ProgressLock::Pause pause(member_->lock());
  std::this_thread::yield();
  return true;
}

void GroupState::cancel_now(Pending& pending) noexcept {
  while (yield_to_operator(pending)) {
  }
  pending.cancel();
  if (!pending.done()) member_->or_fail_operations([this] { engine().progress(); });
  if (!pending.done()) pending.abort(member_->error_for({Fault::cancelled}));
}

// Whenever the lock has been let go, another thread may have destroyed the first operation. One
// that outlasts cancel() is no collective, and so has no operator.
void GroupState::cancel_all() noexcept {
  for (const auto& copy : agreement_copies_) copy->cancel_all();
  while (Pending* pending = pending_.first()) {
    if (yield_to_operator(*pending)) continue;
    pending->cancel();
    if (pending_.first() != pending) continue;
    member_->or_fail_operations([this] { engine().progress(); });
    if (pending_.first() == pending) pending->abort(member_->error_for({Fault::cancelled}));
  }
}

// A notice may have been lost too, so the group breaks even if no collective is waiting.
void GroupState::abort_all(const std::exception_ptr& error) noexcept {
  health_.mark_broken({Member::fault_of(error), comm().rank()});
  while (Pending* pending = pending_.first()) {
    if (!yield_to_operator(*pending)) pending->abort(error);
  }
}

void GroupState::revoke() noexcept {
  const bool after_timeout = last_timeout_ && last_timeout_->first == starts_;
  health_.revoke(after_timeout ? last_timeout_->second : Cause{Fault::revoked, comm().rank()});
}

std::exception_ptr GroupState::explain(const Operation& operation) noexcept try {
  health_.update(Clock::now());
  const std::optional<Cause>& cause = health_.cause();
  const bool gave_up = operation.fault == Fault::withdrawn || operation.fault == Fault::peer_left;
  // A peer that leaves over another's death is not the one to name.
  if (gave_up && cause && (health_.revoked() || cause->fault == Fault::peer_died)) {
    return member_->error_for(*cause);
  }
  return member_->error_for({operation.fault, health_.rank_of(operation.peer)});
} catch (...) {
  return member_->current_error();
}

std::exception_ptr GroupState::explain(const std::exception_ptr& error) noexcept {
  try {
    health_.update(Clock::now());
    std::rethrow_exception(error);
  } catch (const Error& failure) {
    if (failure.rank()) {
      const Cause cause{failure.fault(), health_.rank_of(*failure.rank())};
      if (cause.fault == Fault::truncated) {
        health_.mark_broken({Fault::mismatch, cause.rank});
        return member_->error_for(cause);
      }
      if (cause.fault != Fault::withdrawn) health_.mark_broken(cause);
      return health_.cause() ? member_->error_for(*health_.cause()) : nullptr;
    }
  } catch (const std::bad_alloc&) {
    health_.mark_broken({Fault::out_of_memory, comm().rank()});
    return member_->current_error();
  } catch (...) {  // A user's algorithm may throw anything.
  }
  give_up_collective();
  return error;
}

}  // namespace minimpi::embed
