#include <minimpi/group.hpp>

#include "api/cpp/group_state.hpp"
#include "api/cpp/messages.hpp"
#include "api/cpp/shrink.hpp"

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

AnyRequest& AnyRequest::operator=(AnyRequest&& other) noexcept {
  AnyRequest taken(std::move(other));
  std::swap(group_, taken.group_);
  std::swap(pending_, taken.pending_);
  return *this;
}

AnyRequest::~AnyRequest() {
  if (!pending_) return;
  const auto hold = group_->lock();
  group_->cancel_now(*pending_);
  pending_.reset();
}

bool AnyRequest::test() {
  if (!pending_) return true;
  const auto hold = group_->lock();
  if (!pending_->done()) make_progress(*group_);
  if (!pending_->done()) group_->member().check_operations();
  return pending_->done();
}

void AnyRequest::wait() {
  if (!pending_) return;
  const auto hold = group_->lock();
  pending_->wait();
  while (!pending_->done()) make_progress(*group_);  // until its handler has heard
  if (pending_->error()) std::rethrow_exception(pending_->error());
}

void AnyRequest::cancel() {
  if (!pending_) return;
  const auto hold = group_->lock();
  group_->cancel_now(*pending_);
  group_->member().check_operations();
}

std::error_code AnyRequest::error() const {
  if (!pending_) return {};
  const auto hold = group_->lock();
  if (!pending_->error()) return {};
  try {
    std::rethrow_exception(pending_->error());
  } catch (const Error& error) {
    return make_error_code(error);
  } catch (...) {
    return {static_cast<int>(Fault::system), make_error_condition(Fault::system).category()};
  }
}

void AnyRequest::when_done(std::function<void()> callback) {
  if (!pending_) return callback();
  const auto hold = group_->lock();
  pending_->when_done(std::move(callback));
}

void AnyRequest::take(Status& status) const {
  status = pending_ ? static_cast<embed::PendingMessage&>(*pending_).status() : embed::kNoMessage;
}

void AnyRequest::take(Group& group) {
  if (!pending_) return;
  const auto hold = group_->lock();
  group = Group(static_cast<embed::PendingShrink&>(*pending_).take_successor());
}

}  // namespace minimpi
