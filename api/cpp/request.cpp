#include <minimpi/group.hpp>

#include "api/cpp/background_call.hpp"
#include "api/cpp/group_state.hpp"
#include "api/cpp/messages.hpp"

namespace minimpi {
namespace {

using embed::GroupState;
using embed::Pending;

// An exception must end the request, or its buffers would still be in use when the caller unwinds.
void make_progress(embed::GroupState& group) {
  group.member().or_fail_operations([&] { group.engine().progress(); });
}

}  // namespace

AnyRequest::AnyRequest() noexcept = default;
AnyRequest::AnyRequest(AnyRequest&& other) noexcept = default;

AnyRequest::AnyRequest(std::shared_ptr<embed::GroupState> group,
                       std::unique_ptr<embed::Pending> pending)
    : state_(embed::RequestState::make(std::move(group), std::move(pending))) {}

AnyRequest::AnyRequest(std::unique_ptr<embed::BackgroundCall> call) : call_(std::move(call)) {}

AnyRequest& AnyRequest::operator=(AnyRequest&& other) noexcept {
  AnyRequest taken(std::move(other));
  std::swap(state_, taken.state_);
  std::swap(call_, taken.call_);
  std::swap(take_result_, taken.take_result_);
  return *this;
}

AnyRequest::~AnyRequest() = default;

bool AnyRequest::test() {
  if (!state_) return !call_ || call_->done();
  bool done = true;
  state_->use([&](GroupState& group, Pending& pending) {
    if (!pending.done()) make_progress(group);
    if (!pending.done()) group.member().check_operations();
    done = pending.done();
  });
  return done;
}

void AnyRequest::wait() {
  std::exception_ptr error;
  const auto finish = [&](GroupState& group, Pending& pending) {
    pending.wait();
    while (!pending.done()) make_progress(group);  // until its handler has heard
    error = pending.error();
  };
  if (call_) error = call_->wait_unless_interrupted();
  if (state_ && !state_->use(finish)) error = state_->error();
  if (error) std::rethrow_exception(error);
}

void AnyRequest::cancel() {
  if (call_) call_->cancel();
  if (!state_) return;
  state_->use([](GroupState& group, Pending& pending) {
    group.cancel_now(pending);
    group.member().check_operations();
  });
}

std::error_code AnyRequest::error() const {
  std::exception_ptr thrown = call_ && call_->done() ? call_->wait() : nullptr;
  if (state_) thrown = state_->error();
  if (!thrown) return {};
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    return make_error_code(error);
  } catch (...) {
    return {static_cast<int>(Fault::system), make_error_condition(Fault::system).category()};
  }
}

void AnyRequest::when_done(std::function<void()> callback) {
  if (call_) return call_->when_done(std::move(callback));
  const auto hand_over = [&](GroupState&, Pending& pending) {
    pending.when_done(std::move(callback));
  };
  if (!state_ || !state_->use(hand_over)) callback();
}

void AnyRequest::take(Status& status) const {
  status = state_ ? state_->status() : embed::kNoMessage;
}

}  // namespace minimpi
