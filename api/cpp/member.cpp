#include "api/cpp/member.hpp"

#include "api/cpp/group_state.hpp"
#include "datatype/constructors.hpp"

namespace minimpi::embed {

Member::Member(std::unique_ptr<Bootstrap> bootstrap, Settings settings, Log log,
               std::optional<Clock::duration> timeout)
    : runtime_(std::move(bootstrap), std::move(settings), std::move(log)),
      workspace_(world(), runtime_.settings(), runtime_.log()),
      roll_call_(world().view(derive_context(world().context(), kRollCallSalt))),
      timeout_(timeout),
      always_in_background_(runtime_.settings().flag("progress.thread")),
      answered_at_(world().size()) {
  lock().enable();
  const std::lock_guard hold(lock());
  if (always_in_background_) start_progress_thread();
}

Member::~Member() {
  // How long a peer gets to read the last of what was sent. After a failure it may be frozen.
  const Clock::duration linger =
      failed_contexts_.empty() ? std::chrono::seconds(10) : std::chrono::milliseconds(250);
  progress_thread_.reset();
  try {
    runtime_.shut_down(std::min(linger, timeout_.value_or(linger)));
  } catch (const std::exception& error) {
    log().write(LogLevel::warning, "could not leave in good order: {}", error.what());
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

Clock::time_point Member::tend() {
  runtime_.look_for_gone_peers();
  const Clock::time_point now = Clock::now();
  const unsigned sent = courier_.sent();
  serve_roll_call(now);
  const bool stops_due = poll() || stops_due_;
  stops_due_ = false;
  Clock::time_point next = Clock::time_point::max();
  for (GroupState* group = attended_.first(); group != nullptr;) {
    GroupState& current = *std::exchange(group, attended_.after(*group));
    next = std::min(next, current.tend(now, stops_due));
    if (current.is_idle()) current.unlink();
  }
  if (courier_.sent() == sent) return next;
  // Sending may let other messages in, and nothing would wake the caller for those.
  return now;
}

void Member::attend(GroupState& group) {
  if (!group.linked()) attended_.push_back(group);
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

bool Member::poll() {
  if (!stop_requested_.load(std::memory_order_relaxed) || !stop_requested_.exchange(false)) {
    return false;
  }
  return stops_due_ = true;
}

void Member::start_progress_thread() {
  progress_thread_.emplace(engine(), lock(), [this] {
    const Clock::time_point next = tend();
    return background_ != 0 ? std::optional(next) : std::nullopt;
  });
}

void Member::count_background(int change) {
  if (!progress_thread_) start_progress_thread();
  background_ += change;
  if (change > 0) progress_thread_->nudge();
}

void Member::ask_who_is_there(Rank job_rank) {
  courier_.send(roll_call_, job_rank, {Notice::Kind::who_is_there});
}

void Member::serve_roll_call(Clock::time_point now) {
  while (const std::optional<Notice> notice = Courier::take(roll_call_)) {
    answered_at_[notice->from] = now;
    if (notice->kind == Notice::Kind::who_is_there) {
      courier_.send(roll_call_, notice->from, {Notice::Kind::here});
    }
  }
}

void Member::retire(std::initializer_list<ContextId> contexts, bool failed) {
  constexpr std::size_t kMostRemembered = 24;
  for (const ContextId context : failed_contexts_) Courier::discard_all(world().view(context));
  for (const ContextId context : contexts) {
    Courier::discard_all(world().view(context));
    if (failed) failed_contexts_.push_back(context);
    if (failed_contexts_.size() > kMostRemembered) failed_contexts_.pop_front();
  }
}

}  // namespace minimpi::embed
