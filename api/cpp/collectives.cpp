#include <minimpi/collectives.hpp>

#include "api/cpp/description.hpp"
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

class BlockingCollective final : private Waiter {
 public:
  BlockingCollective(GroupState& group, const Limit& limit) : group_(group), limit_(limit) {
    group_.in_blocking_collective = true;
  }
  ~BlockingCollective() { group_.in_blocking_collective = false; }

  void perform(const Call& call) {
    std::exception_ptr failure;
    try {
      return run(group_.team(), call, *this);
    } catch (...) {
      if (is_waiting_) throw;  // It is explained already.
      failure = group_.explain(std::current_exception());
    }
    if (failure) std::rethrow_exception(failure);
    group_.await(Scope::collective(), limit_, [] { return false; });
  }

 private:
  void wait_for(const Task& task) override {
    // One that had no need to wait is like a send: a burst of them may share a packet.
    if (task.done()) return;
    is_waiting_ = true;
    group_.await(Scope::collective(), limit_, [&] { return task.done(); });
    is_waiting_ = false;
  }

  GroupState& group_;
  const Limit& limit_;
  bool is_waiting_ = false;
};

class PendingCollective final : public Pending {
 public:
  PendingCollective(GroupState& group, const detail::Arguments& arguments)
      : Pending(group, Scope::collective()), description_(arguments, group) {}

  void start(const Limit& limit) {
    try {
      execution_.emplace(group_.team(), description_.call()).start();
    } catch (...) {
      group_.give_up_collective();
      throw;
    }
    if (!execution_->done()) {
      execution_->when_done([this] { end(); });
    } else if (end()) {
      return;
    }
    enlist(limit);
  }

 private:
  // False if it has to wait for the reason why a peer gave up.
  bool end() {
    const std::exception_ptr failure = execution_->error();
    const std::exception_ptr explained = failure ? group_.explain(failure) : nullptr;
    if (failure && !explained) return false;
    finish(explained);
    return true;
  }

  void withdraw() override { execution_.reset(); }

  Description description_;
  std::optional<Execution> execution_;
};

// The other members may find nothing wrong with their own arguments, and go ahead. This one would
// then stay a call behind them for good, so a refusal breaks the group like any other failure.
template <class Describe>
auto or_give_up(GroupState& group, Describe describe) {
  try {
    return describe();
  } catch (...) {
    group.give_up_collective();
    throw;
  }
}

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
  const auto description =
      embed::or_give_up(group, [&] { return embed::Description(arguments, group); });
  group.admit(embed::Scope::Kind::collective, limit);
  embed::BlockingCollective(group, limit).perform(description.call());
}

Request<> Collectives::launch(const detail::Arguments& arguments, const Limit& limit) {
  embed::GroupState& group = state();
  const auto hold = group.lock();
  embed::refuse_second_thread(group);
  auto collective = embed::or_give_up(
      group, [&] { return std::make_unique<embed::PendingCollective>(group, arguments); });
  if (const std::exception_ptr refusal = group.refusal(embed::Scope::Kind::collective, limit)) {
    collective->finish(refusal);
  } else {
    collective->start(limit);
  }
  return {state_, std::move(collective)};
}

}  // namespace minimpi
