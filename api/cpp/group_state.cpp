#include "api/cpp/group_state.hpp"

#include <algorithm>

namespace minimpi::embed {
namespace {

// The wait of a blocking call, which withdraws its own operation.
class BlockedCall final : public Pending {
 public:
  BlockedCall(GroupState& group, Scope scope, const std::function<bool()>& holds)
      : Pending(group, scope), holds_(holds) {}
  bool has_arrived() const override { return holds_(); }

 private:
  const std::function<bool()>& holds_;
};

std::exception_ptr to_exception(const Cause& cause) {
  return std::make_exception_ptr(cause.error());
}

}  // namespace

GroupState::GroupState(std::shared_ptr<Member> member, const Communicator& comm,
                       std::shared_ptr<GroupState> parent)
    : member_(std::move(member)),
      parent_(std::move(parent)),
      lock_(member_->lock()),
      comm_(comm),
      notices_(comm.view(derive_context(comm.context(), kNoticeSalt))) {
  const auto hold = lock();
  team_.emplace(member_->workspace(), comm_);
}

GroupState::~GroupState() {
  const auto hold = lock();
  if (linked()) unlink();
  member_->retire({comm_.context(), notices_.context(), team_->comm().context()},
                  cause_ || last_timeout_);
  team_.reset();
}

std::shared_ptr<GroupState> GroupState::child(const Communicator& comm) {
  return std::make_shared<GroupState>(member_, comm, shared_from_this());
}

std::shared_ptr<GroupState> GroupState::successor(const Communicator& comm) const {
  return std::make_shared<GroupState>(member_, comm);
}

std::optional<Rank> GroupState::rank_of(Rank job_rank) const {
  const std::vector<Rank>& members = *comm_.members();
  const auto place = std::ranges::find(members, job_rank);
  if (place == members.end()) return std::nullopt;
  return static_cast<Rank>(place - members.begin());
}

void GroupState::read_news() {
  member_->attend(*this);
  member_->tend();
}

std::exception_ptr GroupState::refusal_in_trouble(Scope::Kind kind, const Limit& limit) {
  read_news();
  const bool collective = kind == Scope::Kind::collective;
  if (revoked_ || (collective && cause_)) return to_exception(*cause_);
  if (!limit.stop.stop_requested()) return nullptr;
  if (collective) give_up_collective();
  return to_exception({Fault::cancelled});
}

void GroupState::await_at_length(Scope scope, const Limit& limit,
                                 const std::function<bool()>& holds) {
  BlockedCall call(*this, scope, holds);
  call.enlist(limit);
  call.wait();
  if (call.error() && !holds()) std::rethrow_exception(call.error());
}

void GroupState::enlist(Pending& pending, Clock::time_point now) {
  pending_.push_back(pending);
  member_->attend(*this);
  next_look_ = std::min(next_look_, pending.inspect(now));
}

Clock::time_point GroupState::tend(Clock::time_point now, bool stops_due) {
  catch_up(now);
  const bool shrinking = agreement_ && agreement_->joined();
  has_news_ |= stops_due || shrinking || now >= next_look_;
  // Ending one operation may break the group, which is news for the others.
  while (std::exchange(has_news_, false)) {
    next_look_ = Clock::time_point::max();
    for (Pending* each = pending_.first(); each != nullptr;) {
      next_look_ = std::min(next_look_, std::exchange(each, pending_.after(*each))->inspect(now));
    }
  }
  return next_look_;
}

void GroupState::catch_up(Clock::time_point now) {
  while (const std::optional<Notice> notice = Courier::take(notices_)) hear(*notice, now);
  if (deaths_seen_ != engine().job().deaths) note_deaths();
  if (!deserted_ && desertion()) has_news_ = deserted_ = true;
  if (parent_ && !revoked_) follow_parent(now);
  revocations_seen_ = member_->revocations;
}

void GroupState::follow_parent(Clock::time_point now) {
  parent_->catch_up(now);
  if (!parent_->revoked_) return;
  const Cause& cause = *parent_->cause_;
  const auto rank = cause.rank ? rank_of(parent_->comm_.job_rank(*cause.rank)) : std::nullopt;
  break_up({rank ? cause.fault : Fault::revoked, rank});
  revoke();
}

void GroupState::hear(const Notice& notice, Clock::time_point now) {
  using Kind = Notice::Kind;
  switch (notice.kind) {
    case Kind::broken:
    case Kind::revoked:
      break_up({notice.fault, notice.rank, std::move(also_silent_[notice.from])});
      if (notice.kind == Kind::revoked) revoke();
      if (notice.fault == Fault::expelled) agreement().exclude(comm_.rank());
      return;
    case Kind::also_silent:
      return also_silent_[notice.from].push_back(notice.rank.value_or(0));
    case Kind::who_is_there:
      for (Pending* each = pending_.first(); each != nullptr; each = pending_.after(*each)) {
        if (each->is_collective()) return member_->courier().send(notices_, notice.from, {});
      }
      return;
    case Kind::here:
      answered_at_.resize(comm_.size());
      answered_at_[notice.from] = now;
      return;
    default:
      static_assert(static_cast<int>(Kind::decide) == static_cast<int>(Agreement::Step::decide));
      agreement().hear(notice.from, static_cast<Agreement::Step>(notice.kind),
                       notice.rank.value_or(0));
  }
}

void GroupState::note_deaths() {
  deaths_seen_ = engine().job().deaths;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    const Fault fate = engine().fate_of(comm_.job_rank(rank));
    if (fate == Fault::none || fate == Fault::peer_left) continue;
    if (std::ranges::find(dead_, rank) != dead_.end()) continue;
    dead_.push_back(rank);
    has_news_ = true;
    break_up({fate, rank});
  }
}

// Once all the others have gone, how the last of them went.
std::optional<Cause> GroupState::desertion() const {
  std::optional<Cause> last;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (rank == comm_.rank()) continue;
    const Fault fate = engine().fate_of(comm_.job_rank(rank));
    if (fate == Fault::none) return std::nullopt;
    last = Cause{fate, rank};
  }
  return last;
}

// Each death ends one receive from any source, which may have been meant for the dead member.
std::optional<Cause> GroupState::obstacle(Scope scope) {
  if (revoked_ || scope.kind == Scope::Kind::collective) return cause_;
  if (*scope.peer != kAnySource) return std::nullopt;
  if (deaths_reported_ < dead_.size()) return Cause{Fault::peer_died, dead_[deaths_reported_++]};
  return desertion();
}

void GroupState::cancel_all() {
  while (Pending* pending = pending_.first()) pending->cancel_now();
}

Clock::time_point GroupState::call_roll(Clock::time_point now) {
  if (now - roll_called_ < std::chrono::milliseconds(5)) return roll_called_;
  answered_at_.resize(comm_.size());
  member_->courier().send_to_all(notices_, {Notice::Kind::who_is_there});
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (rank != comm_.rank()) member_->ask_who_is_there(comm_.job_rank(rank));
  }
  return roll_called_ = now;
}

// Those that are not in the library at all are the likeliest; failing them, those that are in it,
// but in none of this group's collectives.
Cause GroupState::absent_since(Clock::time_point asked) const {
  std::vector<Rank> silent;
  std::vector<Rank> elsewhere;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    const Rank job_rank = comm_.job_rank(rank);
    if (rank == comm_.rank() || engine().fate_of(job_rank) != Fault::none) continue;
    if (answered_at_[rank] >= asked) continue;
    (member_->last_answer_of(job_rank) >= asked ? elsewhere : silent).push_back(rank);
  }
  const std::vector<Rank>& absent = silent.empty() ? elsewhere : silent;
  if (absent.empty()) return {Fault::deadline};
  constexpr std::ptrdiff_t kMostNamed = 8;
  return {Fault::deadline,
          absent.front(),
          {absent.begin() + 1, absent.begin() + std::min(kMostNamed, std::ssize(absent))}};
}

void GroupState::spread(Notice::Kind kind) {
  has_news_ = true;
  member_->courier().send_to_all(notices_, {kind, cause_->rank, cause_->fault});
  lock_.notify_waiters();
}

void GroupState::break_up(const Cause& cause) {
  if (cause_) return;
  cause_ = cause;
  member_->log().write(LogLevel::info, "a group of {} is broken: {}", comm_.size(), cause.text());
  for (const Rank rank : cause.others) {
    member_->courier().send_to_all(notices_, {Notice::Kind::also_silent, rank});
  }
  spread(Notice::Kind::broken);
}

void GroupState::revoke() {
  const bool over_timeout = last_timeout_ && last_timeout_->first == calls_;
  break_up(over_timeout ? last_timeout_->second : Cause{Fault::revoked, comm_.rank()});
  if (std::exchange(revoked_, true)) return;
  ++member_->revocations;
  spread(Notice::Kind::revoked);
}

std::exception_ptr GroupState::explain(const Operation& operation) {
  catch_up(Clock::now());
  const bool gave_up = operation.fault == Fault::withdrawn || operation.fault == Fault::peer_left;
  // A peer that leaves over another's death is not the one to name.
  if (gave_up && cause_ && (revoked_ || cause_->fault == Fault::peer_died)) {
    return to_exception(*cause_);
  }
  return to_exception({operation.fault, rank_of(operation.peer)});
}

std::exception_ptr GroupState::explain(const std::exception_ptr& error) {
  catch_up(Clock::now());
  try {
    std::rethrow_exception(error);
  } catch (const Error& failure) {
    if (failure.rank()) {
      const Cause cause{failure.fault(), rank_of(*failure.rank())};
      if (cause.fault == Fault::truncated) {
        give_up_collective();
        return to_exception(cause);
      }
      if (cause.fault != Fault::withdrawn) break_up(cause);
      return cause_ ? to_exception(*cause_) : nullptr;
    }
  } catch (...) {  // A user's algorithm may throw anything.
  }
  give_up_collective();
  return error;
}

Agreement& GroupState::agreement() {
  if (!agreement_) {
    agreement_.emplace(comm_.size(), comm_.rank(), [this](Agreement::Step step, Rank subject) {
      member_->courier().send_to_all(notices_, {static_cast<Notice::Kind>(step), subject});
    });
  }
  return *agreement_;
}

}  // namespace minimpi::embed
