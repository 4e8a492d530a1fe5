// How a collective starts and ends, in its blocking and its nonblocking form.
#include <minimpi/collectives.hpp>

#include "api/cpp/checked_call.hpp"
#include "api/cpp/group_state.hpp"
#include "collectives/execution.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace embed {
namespace {

void refuse_second_thread(const GroupState& group) {
  if (group.in_blocking_collective) [[unlikely]] {
    fail(Fault::invalid_argument,
         "another thread is in a collective of this group; give each thread a duplicate()");
  }
}

// The other members may find nothing wrong with their own arguments, and go ahead. This one would
// then stay a call behind them for good, so any exception breaks the group.
template <class Step>
auto or_give_up(GroupState& group, Step step) {
  try {
    return step();
  } catch (...) {
    group.give_up_collective();
    throw;
  }
}

// Enters the call in the group's log, which gives it its tag. Returns its number there.
std::uint64_t log_call(GroupState& group, CheckedCall& call, bool blocking) {
  const auto [number, tag] = group.calls().record(call.shared_arguments(), blocking);
  call.set_fingerprint(tag);
  ++group.member().counters.collectives;
  return number;
}

class BlockingCollective final : private Waiter {
 public:
  BlockingCollective(GroupState& group, const Limit& limit) : group_(group), limit_(limit) {
    group_.in_blocking_collective = true;
  }
  ~BlockingCollective() { group_.in_blocking_collective = false; }

  void perform(CheckedCall& checked) {
    std::exception_ptr failure;
    try {
      number_ = log_call(group_, checked, /*blocking=*/true);
      run(group_.team(), checked.call(), *this);
      if (checked.needs_all_members()) group_.calls().confirm(number_);
      return;
    } catch (...) {
      if (is_waiting_ && group_.health().cause()) throw;  // It is explained already.
      failure = group_.explain(std::current_exception());
    }
    if (failure) std::rethrow_exception(failure);
    // A peer has given up. This ends by throwing its reason, once that has come.
    group_.await(Scope::collective(), limit_, [] { return false; });
  }

 private:
  void wait_for(const Task& task) override {
    // One that had no need to wait is like a send: a burst of them may share a packet.
    if (task.done()) return;
    is_waiting_ = true;
    group_.await(Scope::collective(number_), limit_, [&] { return task.done(); });
    is_waiting_ = false;
  }

  GroupState& group_;
  const Limit& limit_;
  std::uint64_t number_ = 0;
  bool is_waiting_ = false;
};

class PendingCollective final : public Pending {
 public:
  PendingCollective(GroupState& group, const detail::Arguments& arguments)
      : Pending(group, Scope::collective()), checked_(arguments, group) {}

  void start(const Limit& limit) {
    scope_.call_number = log_call(group_, checked_, /*blocking=*/false);
    // Calls that are thousands apart may, rarely, have one tag. Their messages must not mingle.
    const auto tag_is_free = [this] { return !group_.tags_in_use.contains(tag()); };
    if (!tag_is_free()) group_.await(Scope::collective(), limit, tag_is_free);

    execution_.emplace(group_.team(), checked_.call()).start();
    if (!execution_->done()) {
      group_.tags_in_use.insert(tag());
      execution_->when_done([this] {
        group_.tags_in_use.erase(tag());
        end();
      });
    } else if (end()) {
      return;
    }
    begin_waiting(limit);
  }

 private:
  Tag tag() const { return checked_.call().fingerprint; }

  // False if it has to wait for the reason why a peer gave up.
  bool end() {
    const std::exception_ptr failure = execution_->error();
    const std::exception_ptr explained = failure ? group_.explain(failure) : nullptr;
    if (failure && !explained) return false;
    if (!failure && checked_.needs_all_members()) group_.calls().confirm(*scope_.call_number);
    finish(explained);
    return true;
  }

  bool in_user_function() const override { return execution_ && execution_->in_user_function(); }
  void withdraw() override { execution_.reset(); }

  CheckedCall checked_;
  std::optional<Execution> execution_;
};

}  // namespace
}  // namespace embed

embed::GroupState& Collectives::state() const {
  if (!state_) [[unlikely]] {
    fail(Fault::invalid_argument, "the group is empty, or has been moved from");
  }
  return *state_;
}

void Collectives::perform(const detail::Arguments& arguments, const Limit& limit) {
  embed::GroupState& group = state();
  const auto hold = group.lock();
  embed::refuse_second_thread(group);
  auto checked = embed::or_give_up(group, [&] { return embed::CheckedCall(arguments, group); });
  group.throw_if_refused(embed::Scope::Kind::collective, limit);
  embed::BlockingCollective(group, limit).perform(checked);
}

Request<> Collectives::launch(const detail::Arguments& arguments, const Limit& limit) {
  embed::GroupState& group = state();
  const auto hold = group.lock();
  embed::refuse_second_thread(group);
  return embed::or_give_up(group, [&]() -> Request<> {
    auto collective = std::make_unique<embed::PendingCollective>(group, arguments);
    if (const std::exception_ptr refusal = group.refusal(embed::Scope::Kind::collective, limit)) {
      collective->finish(refusal);
    } else {
      collective->start(limit);
    }
    return {state_, std::move(collective)};
  });
}

}  // namespace minimpi
