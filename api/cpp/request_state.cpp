#include "api/cpp/request_state.hpp"

#include "api/cpp/group_state.hpp"

namespace minimpi::embed {

std::unique_ptr<RequestState> RequestState::make(std::shared_ptr<GroupState> group,
                                                 std::unique_ptr<Pending> pending) {
  std::unique_ptr<RequestState> state;
  try {
    state = std::make_unique<RequestState>();
  } catch (const std::bad_alloc&) {
    group->cancel_now(*pending);
    throw;
  }
  if (group->member().always_in_background()) pending->move_to_background();
  group->requests.push_back(*state);
  state->group_ = std::move(group);
  state->pending_ = std::move(pending);
  return state;
}

RequestState::~RequestState() {
  const std::shared_ptr<GroupState> group = shared_group();
  if (!group) return;
  const auto hold = group->lock();
  if (linked()) unlink();
  if (pending_) group->cancel_now(*pending_);
  pending_.reset();
}

std::shared_ptr<GroupState> RequestState::shared_group() {
  const std::lock_guard lock(mutex_);
  return group_;
}

bool RequestState::use(const std::function<void(GroupState&, Pending&)>& action) {
  const std::shared_ptr<GroupState> group = shared_group();
  if (!group) return false;
  const auto hold = group->lock();
  if (!pending_) return false;
  const auto end_use = [](RequestState* self) {
    --self->users_;
    if (!self->linked()) self->release_group();
  };
  ++users_;
  const std::unique_ptr<RequestState, decltype(end_use)> in_use(this, end_use);
  action(*group, *pending_);
  return true;
}

std::exception_ptr RequestState::error() {
  std::exception_ptr current;
  return use([&](GroupState&, Pending& pending) { current = pending.error(); }) ? current : error_;
}

Status RequestState::status() {
  Status current;
  return use([&](GroupState&, Pending& pending) { current = pending.status(); }) ? current
                                                                                 : status_;
}

// If it is too early, the end of the next use() tries again.
void RequestState::release_group() {
  if (users_ != 0 || !pending_->done() || pending_->owes_callback()) return;
  error_ = pending_->error();
  status_ = pending_->status();
  pending_.reset();
  const std::lock_guard lock(mutex_);
  group_.reset();  // The caller has it too.
}

}  // namespace minimpi::embed
