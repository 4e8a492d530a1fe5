#include <minimpi/group.hpp>

#include "api/cpp/background_call.hpp"
#include "api/cpp/group_state.hpp"
#include "api/cpp/messages.hpp"

namespace minimpi {
namespace {

// An exception must end the request, or its buffers would still be in use when the caller unwinds.
void make_progress(embed::GroupState& group) {
  group.member().or_fail_operations([&] { group.engine().progress(); });
}

}  // namespace

AnyRequest::AnyRequest() noexcept = default;
AnyRequest::AnyRequest(AnyRequest&& other) noexcept = default;

AnyRequest::AnyRequest(std::shared_ptr<embed::GroupState> group,
                       std::unique_ptr<embed::Pending> pending)
    : group_(std::move(group)), pending_(std::move(pending)) {
  if (group_->member().always_in_background()) pending_->move_to_background();
}

AnyRequest::AnyRequest(std::unique_ptr<embed::BackgroundCall> call) : call_(std::move(call)) {}

AnyRequest& AnyRequest::operator=(AnyRequest&& other) noexcept {
  AnyRequest taken(std::move(other));
  std::swap(group_, taken.group_);
  std::swap(pending_, taken.pending_);
  std::swap(call_, taken.call_);
  std::swap(take_result_, taken.take_result_);
  return *this;
}

AnyRequest::~AnyRequest() {
  if (!pending_) return;
  const auto hold = group_->lock();
  group_->cancel_now(*pending_);
  pending_.reset();
}

bool AnyRequest::test() {
  if (!pending_) return !call_ || call_->done();
  const auto hold = group_->lock();
  if (!pending_->done()) make_progress(*group_);
  if (!pending_->done()) group_->member().check_operations();
  return pending_->done();
}

void AnyRequest::wait() {
  if (const std::exception_ptr error = call_ ? call_->wait() : nullptr)
    std::rethrow_exception(error);
  if (!pending_) return;
  const auto hold = group_->lock();
  pending_->wait();
  while (!pending_->done()) make_progress(*group_);  // until its handler has heard
  if (pending_->error()) std::rethrow_exception(pending_->error());
}

void AnyRequest::cancel() {
  if (call_) call_->cancel();
  if (!pending_) return;
  const auto hold = group_->lock();
  group_->cancel_now(*pending_);
  group_->member().check_operations();
}

std::error_code AnyRequest::error() const {
  std::exception_ptr thrown = call_ && call_->done() ? call_->wait() : nullptr;
  if (pending_) {
    const auto hold = group_->lock();
    thrown = pending_->error();
  }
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
  if (!pending_) return callback();
  const auto hold = group_->lock();
  pending_->when_done(std::move(callback));
}

void AnyRequest::take(Status& status) const {
  status = pending_ ? static_cast<embed::PendingMessage&>(*pending_).status() : embed::kNoMessage;
}

}  // namespace minimpi
