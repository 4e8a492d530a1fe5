// regroup(): dropping the dead, admitting newcomers, and coming back after an expulsion.
//
// A runtime's ranks are fixed, so to admit anybody, the members join a new one with the newcomers.
// The old group keeps working meanwhile, and is given up in a two-phase commit:
//
//   1. Count the newcomers. Mostly there are none, and that is all.
//   2. Form the new group, and hand the newcomers the state.
//   3. Vote. If any member has failed to, nothing changes, and the newcomers call again.
//   4. Run the old group's one Agreement, with a flag for "ready".
//   5. Meet in a barrier of the new group, which tells the newcomers that they are in.
//
// A member for which 1 or 3 fails shrinks the old group. That is the same Agreement as in 4, with
// the flag cleared, so either all adopt the new group or all adopt the shrunk one.
#include "api/cpp/regroup.hpp"

#include "api/cpp/background_call.hpp"
#include "api/cpp/group_state.hpp"
#include "api/cpp/shrink.hpp"
#include "runtime/bootstrap/discovery.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/threads.hpp"

namespace minimpi {
namespace embed {
namespace {

using SharedGroup = std::shared_ptr<GroupState>;

class Regrouping {
 public:
  // `patience` is how long each answer may take. `deadline` ends the wait for admission or for
  // enough members; without one, that wait may take a minute.
  Regrouping(SharedGroup origin, std::shared_ptr<Enrolment> enrolment, ConstBytes state,
             std::optional<Clock::duration> patience, std::optional<Clock::time_point> deadline)
      : origin_(std::move(origin)),
        enrolment_(std::move(enrolment)),
        listener_(enrolment_->listener.get()),
        state_(state),
        patience_(patience),
        deadline_(deadline) {}

  SharedGroup run(const std::stop_token& stop) {
    stop_ = stop;
    resume();
    for (Backoff backoff;;) {
      if (!(current_ ? update_group() : enter_group())) continue;
      const Rank size = current_->comm().size();
      if (size >= enrolment_->min_size()) return current_;
      if (listener_ == nullptr) throw too_few_members(size, enrolment_->min_size());
      backoff.pause(
          waiting_limit().next_wait([&] { return too_few_members(size, enrolment_->min_size()); }));
    }
  }

 private:
  Limit limit_of(std::optional<Clock::duration> time) const {
    return time ? Limit(*time, stop_) : Limit(stop_);
  }

  TimeLimit waiting_limit() {
    constexpr Clock::duration kTimeToWait = std::chrono::minutes(1);
    if (!deadline_)
      deadline_ = Limit(std::max(kTimeToWait, patience_.value_or(kTimeToWait))).deadline;
    return {*deadline_, stop_};
  }

  // Even members that would wait for each other for ever must not do so for a frozen newcomer.
  Milliseconds time_to_form(Rank size) const {
    constexpr Clock::duration kLongest = std::chrono::hours(1);
    const Clock::duration usual = std::chrono::seconds(2) + size * Milliseconds(50);
    return std::chrono::ceil<Milliseconds>(
        std::max(usual, std::min(patience_.value_or(usual), kLongest)));
  }

  // An earlier call may have failed after it had moved on from the program's group.
  void resume() {
    if (!origin_) return;
    auto hold = origin_->lock();
    current_ = origin_->lineage.stand_in ? origin_->lineage.stand_in : origin_;
    hold.unlock();
    hold = current_->lock();
    if (current_ != origin_) handed_ = current_->lineage.handed_state;
    const bool is_out = current_->shrink_begun;
    hold.unlock();
    announce_group();
    if (is_out) leave_group(Cause{Fault::expelled}.error());
  }

  void adopt(SharedGroup next) {
    next->lineage.handed_state = handed_;
    current_ = next;
    announce_group();
    if (!origin_) return;
    const auto hold = origin_->lock();
    std::swap(origin_->lineage.stand_in, next);  // The old one goes once the lock is free.
  }

  void announce_group() const {
    if (listener_ == nullptr || listener_->greeting().member.epoch == current_->lineage.epoch)
      return;
    listener_->enter_group(current_->lineage.epoch, current_->names());
  }

  void leave_group(const Error& why) {
    if (listener_ == nullptr) throw why;
    enrolment_->log.write(LogLevel::info, "looking for the group again: {}", why.what());
    withdraw_from(*current_);
    for (const Rank member : *current_->lineage.confirmed) {
      enrolment_->acquaintances.insert(current_->member().cards[member].address);
    }
    listener_->leave_group();
    current_.reset();
  }

  // Steps 1 to 5. Returns whether all the members of the current group are known to be in it.
  bool update_group() {
    SharedGroup grown;
    try {
      throw_if_broken();
      Group members(current_->regrouping_copy());
      const auto newcomers = listener_ ? listener_->newcomers() : std::vector<MemberCard>();
      const bool any = members.allreduce_value(!newcomers.empty(), logical_or, limit_of(patience_));
      confirm_members();
      if (!any) return true;
      const std::vector<Choice> chosen = choose(members, newcomers);
      if (chosen.empty()) return true;
      const Milliseconds time = time_to_form(members.size() + static_cast<Rank>(chosen.size()));
      grown = try_to_grow(members, chosen, time);
      const Limit limit = limit_of(patience_ ? std::optional(*patience_ + time) : std::nullopt);
      if (!members.allreduce_value(grown != nullptr, logical_and, limit)) return true;
    } catch (const Error& error) {
      if (error.fault() == Fault::cancelled) throw;
      grown.reset();
      const auto hold = current_->lock();
      current_->health().revoke({error.fault(), error.rank()});
    }
    return conclude(std::move(grown));
  }

  void throw_if_broken() const {
    const auto hold = current_->lock();
    current_->read_notices();
    if (const std::optional<Cause>& cause = current_->health().cause()) throw cause->error();
  }

  // For a member that was frozen, the count may succeed on what the others sent before they gave
  // up.
  void confirm_members() const {
    const auto hold = current_->lock();
    current_->member().read_arrivals();
    throw_if_broken();
    current_->lineage.confirmed = current_->comm().members();
  }

  struct Choice {
    Rank host;  // the member at which the newcomer waits
    MemberCard card;
  };

  // A newcomer with a member's name waits until that member has gone.
  std::vector<Choice> choose(Group& members, const std::vector<MemberCard>& own) const {
    std::set<std::string> names;
    for (Rank rank = 0; rank < members.size(); ++rank) names.insert(current_->card_of(rank).name);
    const std::vector<std::string> all = members.allgather(control::pack(own), limit_of(patience_));
    std::vector<Choice> chosen;
    for (Rank rank = 0; rank < members.size(); ++rank) {
      for (MemberCard& card : control::unpack<std::vector<MemberCard>>(all[rank])) {
        if (names.insert(card.name).second) chosen.push_back({rank, std::move(card)});
      }
    }
    return chosen;
  }

  JoinRequest request_for(Rank rank, Rank size, Clock::time_point deadline) const {
    JoinRequest request = enrolment_->credentials;
    request.rank = rank;
    request.size = size;
    request.limit = {deadline, stop_};
    return request;
  }

  // Step 2, on a duplicate, which a member that fails revokes so that the others stop too.
  SharedGroup try_to_grow(Group& members, const std::vector<Choice>& chosen, Milliseconds time) {
    Group attempt = members.duplicate();
    try {
      const JoinRequest request = request_for(
          members.rank(), members.size() + static_cast<Rank>(chosen.size()), Clock::now() + time);
      const Limit limit(request.limit.deadline, stop_);
      std::vector<Invited> invited;
      for (Rank rank = members.size(); const Choice& each : chosen) {
        const Invitation invitation{rank++, request.size, time.count()};
        if (each.host != members.rank()) continue;
        invited.push_back(listener_->invite(each.card, invitation, request.limit));
      }
      const auto allgather = [&](const std::string& own) { return attempt.allgather(own, limit); };
      auto exchange = exchange_as_member(allgather, std::move(invited), request,
                                         listener_->reachable_address());
      SharedGroup grown =
          form_group(enrolment_, join_embedded(request, std::move(exchange)), limit);
      hand_state_over(*grown, /*is_newcomer=*/false, time);
      return grown;
    } catch (const std::runtime_error& error) {
      attempt.revoke();
      enrolment_->log.write(LogLevel::warning, "could not admit '{}'{}: {}", chosen[0].card.name,
                            chosen.size() > 1 ? " and others" : "", error.what());
      return nullptr;
    }
  }

  // From rank 0 to the newcomers. All meet after each piece, so that no limit depends on its size.
  std::shared_ptr<std::vector<std::byte>> hand_state_over(GroupState& grown, bool is_newcomer,
                                                          Milliseconds time) const {
    constexpr std::size_t kPiece = 8 << 20;
    Group all(grown.regrouping_copy());
    const ConstBytes own = handed_ ? ConstBytes(*handed_) : state_;
    const std::size_t size = all.broadcast_value(own.size(), 0, limit_of(time));
    if (size == 0) return nullptr;
    auto received = std::make_shared<std::vector<std::byte>>(is_newcomer ? size : 0);
    const bool takes_part = is_newcomer || all.rank() == 0;
    Group some = all.split(takes_part ? 1 : 0, 0, limit_of(time));
    std::byte* const bytes = is_newcomer ? received->data() : const_cast<std::byte*>(own.data());
    for (std::size_t done = 0; done < size; done += kPiece) {
      if (takes_part) {
        some.broadcast(std::span(bytes + done, std::min(kPiece, size - done)), 0, limit_of(time));
      }
      all.barrier(limit_of(time));
    }
    return received;
  }

  // Steps 4 and 5. `grown` is null if this member is not ready, and so wants to shrink.
  bool conclude(SharedGroup grown) {
    std::optional<Decision> decision = decide(grown != nullptr);
    if (!decision) return false;
    if (decision->flags == 0) {
      adopt(std::move(decision->successor));
      if (current_->lacks_majority()) leave_group(Cause{Fault::minority}.error());
      return false;
    }
    adopt(std::move(grown));
    try {
      Group(current_->regrouping_copy()).barrier(limit_of(time_to_form(current_->comm().size())));
      return true;
    } catch (const Error& error) {
      if (error.fault() == Fault::cancelled) throw;
      return false;
    }
  }

  // Nothing if this member is out. A minority may only be early, so it tries a few times.
  std::optional<Decision> decide(bool ready) {
    for (int tries_left = 3;;) try {
        return decide_on_successor(current_, ready ? 1 : 0, limit_of(patience_));
      } catch (const Error& error) {
        const bool minority = error.fault() == Fault::minority;
        if (!minority && error.fault() != Fault::expelled) throw;
        if (minority && listener_ != nullptr && --tries_left != 0) continue;
        leave_group(error);
        return std::nullopt;
      }
  }

  // Returns true once admitted, and false after founding a group that has yet to admit the others.
  bool enter_group() {
    const TimeLimit limit = waiting_limit();
    GroupSearch search{request_for(0, 1, limit.deadline), enrolment_->contacts,
                       enrolment_->acquaintances, enrolment_->min_size(),
                       enrolment_->allows_minority()};
    for (Backoff backoff;; backoff.pause(Milliseconds(50))) {
      std::optional<Invited> invited = find_group(*listener_, search);
      try {
        if (invited) accept(std::move(*invited));
      } catch (const Error& error) {
        if (error.fault() == Fault::cancelled || error.fault() == Fault::invalid_setting) throw;
        search.trouble = error.what();
        continue;
      }
      if (!invited) adopt(form_group(enrolment_, std::move(thread_bootstraps(1)[0]), stop_));
      enrolment_->acquaintances.clear();
      return invited.has_value();
    }
  }

  // A newcomer's steps 2 and 5.
  void accept(Invited invited) {
    const Milliseconds time(invited.invitation.milliseconds);
    const JoinRequest request = request_for(invited.invitation.rank, invited.invitation.size,
                                            std::min(*deadline_, Clock::now() + time));
    auto exchange =
        exchange_as_newcomer(std::move(invited.socket), request, listener_->reachable_address());
    SharedGroup grown = form_group(enrolment_, join_embedded(request, std::move(exchange)),
                                   {request.limit.deadline, stop_});
    auto received = hand_state_over(*grown, /*is_newcomer=*/true, time);
    // The members may need time for their vote and for each phase of their agreement.
    Group(grown->regrouping_copy()).barrier({std::min(*deadline_, Clock::now() + 4 * time), stop_});
    handed_ = std::move(received);
    adopt(std::move(grown));
  }

  const SharedGroup origin_;  // the program's group
  const std::shared_ptr<Enrolment> enrolment_;
  AdmissionListener* const listener_;
  const ConstBytes state_;
  const std::optional<Clock::duration> patience_;
  std::optional<Clock::time_point> deadline_;
  std::stop_token stop_;

  SharedGroup current_;  // null while this member is in no group
  std::shared_ptr<const std::vector<std::byte>> handed_;
};

// Checks the arguments, and returns the work, which must then be run or destroyed.
std::function<SharedGroup(const std::stop_token&)> prepare_regroup(const SharedGroup& group,
                                                                   const Input& state,
                                                                   const Limit& limit) {
  if (!state.payload.contiguous()) fail(Fault::invalid_buffer, "the state must be contiguous");
  std::optional<Clock::duration> patience = group->member().timeout();
  if (limit.deadline) patience = std::max(*limit.deadline - Clock::now(), Clock::duration{});
  if (patience >= std::chrono::years(1)) patience.reset();

  const auto hold = group->lock();
  if (!group->is_whole()) {
    fail(Fault::invalid_argument, "a duplicate, split or grid cannot regroup; its whole group can");
  }
  if (group->lineage.replaced) fail(Fault::invalid_argument, "this group has a successor already");
  if (group->lineage.regrouping) fail(Fault::invalid_argument, "this group is regrouping already");
  // The deleter ends the call for the group, whether or not the work is ever run.
  const std::shared_ptr<GroupState> claim(group.get(), [group](GroupState*) {
    const auto locked = group->lock();
    group->lineage.regrouping = false;
  });
  group->lineage.regrouping = true;
  const ConstBytes bytes(state.payload.data(), state.payload.size());
  return [group, claim, bytes, patience](const std::stop_token& stop) {
    return Regrouping(group, group->member().enrolment(), bytes, patience, {}).run(stop);
  };
}

}  // namespace

SharedGroup await_full_group(const std::shared_ptr<Enrolment>& enrolment, const SharedGroup& first,
                             const Limit& limit) {
  if (first && enrolment->listener)
    enrolment->listener->enter_group(first->lineage.epoch, first->names());
  if (first && first->comm().size() >= enrolment->min_size()) return first;
  return Regrouping(first, enrolment, {}, enrolment->timeout, limit.deadline).run(limit.stop);
}

}  // namespace embed

Group Group::regroup(Input state, const Limit& limit) {
  Collectives::state();
  return embed::replace_group(state_, embed::prepare_regroup(state_, state, limit)(limit.stop));
}

Request<Group> Group::iregroup(LastingInput state, const Limit& limit) {
  Collectives::state();
  return embed::start_in_background(state_, embed::prepare_regroup(state_, state, limit),
                                    limit.stop);
}

}  // namespace minimpi
