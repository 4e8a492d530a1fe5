#include "api/cpp/member.hpp"

#include "api/cpp/enrolment.hpp"
#include "api/cpp/group_state.hpp"
#include "datatype/constructors.hpp"

namespace minimpi::embed {
namespace {

// The pause before work that ran out of memory is tried again.
constexpr std::chrono::milliseconds kRetryDelay{1};

membership::Quorum quorum_in(const Settings& settings) {
  using membership::Quorum;
  return settings.flag("group.allow_minority") ? Quorum::any : Quorum::majority;
}

}  // namespace

Member::Member(std::unique_ptr<Bootstrap> bootstrap, std::shared_ptr<Enrolment> enrolment)
    : enrolment_(std::move(enrolment)),
      out_of_memory_(std::make_exception_ptr(Error(Fault::out_of_memory, "out of memory"))),
      runtime_(std::move(bootstrap), enrolment_->settings, enrolment_->log),
      workspace_(world(), runtime_.settings(), runtime_.log()),
      membership_(world(), notice_sender_, runtime_.log(), quorum_in(runtime_.settings())),
      timeout_(enrolment_->timeout),
      always_in_background_(runtime_.settings().flag("progress.thread")) {
  lock().enable();
  const std::lock_guard hold(lock());
  if (always_in_background_) start_progress_thread();
}

Member::~Member() {
  progress_thread_.reset();
  std::unique_lock hold(lock());
  // How long a peer gets to read the last of what was sent. After a failure it may be frozen.
  const Clock::duration linger =
      membership_.has_seen_failure() ? std::chrono::milliseconds(250) : std::chrono::seconds(10);
  hold.unlock();
  try {
    runtime_.shut_down(std::min(linger, timeout_.value_or(linger)));
  } catch (const std::exception& error) {
    or_fail_operations(
        [&] { log().write(LogLevel::warning, "could not leave in good order: {}", error.what()); });
  }
}

const Datatype& Member::opaque_type(std::size_t size) {
  TypeRef& type = opaque_types_[size];
  if (type.get() == nullptr) {
    type = make_contiguous(static_cast<std::int64_t>(size), predefined(Predefined::byte));
    type->commit();
  }
  return *type;
}

Clock::time_point Member::check_operations() noexcept {
  std::optional<Clock::time_point> next;
  or_fail_operations([&] { next = check_groups(); });
  while (Pending* pending = callbacks_to_retry_.pop_front()) {
    if (!pending->call_back()) break;
  }
  if (next && callbacks_to_retry_.empty()) return *next;
  return std::min(next.value_or(kNever), Clock::now() + kRetryDelay);
}

void Member::read_arrivals() const {
  constexpr int kMostPolls = 1024;  // for a steady stream
  for (int polls = 0; polls < kMostPolls && engine().progress();) ++polls;
}

Clock::time_point Member::check_groups() {
  if (shrinks_ != 0) read_arrivals();  // A shrink must know them all before it decides.

  runtime_.look_for_gone_peers();
  const Clock::time_point now = Clock::now();
  const unsigned sent = notice_sender_.sent();
  membership_.serve(now);
  const bool check_stops = poll() || must_check_stops_;
  must_check_stops_ = false;
  Clock::time_point next = kNever;
  for (GroupState* group = active_groups_.first(); group != nullptr;) {
    GroupState& current = *std::exchange(group, active_groups_.after(*group));
    next = std::min(next, current.check_operations(now, check_stops || shrinks_ != 0));
    if (current.is_idle()) current.unlink();
  }
  if (notice_sender_.sent() == sent) return next;
  // Sending may let other messages in, and nothing would wake the caller for those.
  return now;
}

void Member::mark_active(GroupState& group) {
  if (!group.linked()) active_groups_.push_back(group);
}

void Member::count_stoppable(int change) {
  stoppable_ += change;
  if (stoppable_ != 0 && !linked()) engine().watch(*this);
  if (stoppable_ == 0) unlink();
}

void Member::note_stop_request() {
  stop_requested_ = true;
  lock().request_progress();
}

// Ends the engine's wait when a stop was requested.
bool Member::poll() {
  if (!stop_requested_.load(std::memory_order_relaxed) || !stop_requested_.exchange(false)) {
    return false;
  }
  return must_check_stops_ = true;
}

void Member::start_progress_thread() {
  const auto between_waits = [this] {
    const Clock::time_point next = check_operations();
    const bool has_work = background_ != 0 || !callbacks_to_retry_.empty();
    return has_work ? std::optional(next) : std::nullopt;
  };
  progress_thread_.emplace(engine(), lock(), between_waits, [this] { fail_operations(); });
}

void Member::count_background(int change) {
  if (change > 0 && !progress_thread_) start_progress_thread();
  background_ += change;
  if (change > 0) progress_thread_->nudge();
}

void Member::retry_callback(Pending& pending) noexcept {
  callbacks_to_retry_.push_back(pending);
  if (progress_thread_) progress_thread_->nudge();
}

std::exception_ptr Member::error_for(const membership::Cause& cause) const noexcept try {
  return std::make_exception_ptr(cause.error());
} catch (...) {
  return out_of_memory_;
}

std::exception_ptr Member::current_error() const noexcept try {
  try {
    throw;
  } catch (const Error&) {
    return std::current_exception();
  } catch (const std::bad_alloc&) {
    return out_of_memory_;
  } catch (const std::exception& error) {
    return std::make_exception_ptr(Error(Fault::system, error.what()));
  } catch (...) {
    return std::current_exception();
  }
} catch (...) {
  return out_of_memory_;
}

Fault Member::fault_of(const std::exception_ptr& error) noexcept try {
  std::rethrow_exception(error);
} catch (const Error& failure) {
  return failure.fault() == Fault::out_of_memory ? Fault::out_of_memory : Fault::system;
} catch (...) {
  return Fault::system;
}

// The exception may have cost any of them a message, so none can be trusted to finish.
void Member::fail_operations() noexcept {
  const std::exception_ptr error = current_error();
  for (GroupState* group = active_groups_.first(); group != nullptr;) {
    std::exchange(group, active_groups_.after(*group))->abort_all(error);
  }
}

}  // namespace minimpi::embed
