#include "runtime/observe/wait_reporter.hpp"

#include <unistd.h>

#include <csignal>

#include "runtime/bootstrap/control.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/observe/explanation.hpp"
#include "runtime/os/background_thread.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::diagnosis {

WaitReporter::Sleeper::Sleeper(WaitReporter& wait_reporter, const Operation* awaited,
                               bool has_deadline, std::optional<unsigned> notifications)
    : wait_reporter_(wait_reporter),
      awaited_(awaited),
      has_deadline_(has_deadline),
      notifications_(notifications) {
  wait_reporter_.sleepers_.push_back(*this);
  ++wait_reporter_.epoch_;
  wait_reporter_.has_sleepers_.store(true, std::memory_order_relaxed);
  if (wait_reporter_.channel_ != nullptr) site_ = os::CallSite::of_this_thread();
}

WaitReporter::Sleeper::~Sleeper() {
  unlink();
  ++wait_reporter_.epoch_;
  if (!wait_reporter_.sleepers_.empty()) return;
  wait_reporter_.has_sleepers_.store(false, std::memory_order_relaxed);
  wait_reporter_.raise_deferred_interrupt();
}

bool WaitReporter::defer_interrupt() {
  Interrupt expected = Interrupt::none;
  return has_sleepers_ && interrupt_.compare_exchange_strong(expected, Interrupt::deferred);
}

void WaitReporter::raise_deferred_interrupt() {
  if (interrupt_ != Interrupt::deferred) return;
  interrupt_ = Interrupt::raised;
  ::kill(::getpid(), SIGINT);
}

bool WaitReporter::is_blocked() const {
  constexpr std::chrono::milliseconds kLongEnough{200};
  std::size_t threads = os::BackgroundThread::count();
  for (Sleeper* each = sleepers_.first(); each != nullptr; each = sleepers_.after(*each)) {
    const bool about_to_wake =
        each->has_deadline_ ||
        (each->notifications_ && each->notifications_ != lock_.notifications());
    if (about_to_wake || Clock::now() - each->since_ < kLongEnough) return false;
    ++threads;
  }
  // Where threads share the runtime, any other thread may yet send something.
  return !sleepers_.empty() && (!lock_.enabled() || os::thread_count() == threads);
}

std::vector<Rank> WaitReporter::needs() const {
  std::vector<Rank> ranks;
  for (Sleeper* each = sleepers_.first(); each != nullptr; each = sleepers_.after(*each)) {
    const Operation* awaited = each->awaited_;
    if (awaited == nullptr && each == sleepers_.first() && sleepers_.after(*each) == nullptr) {
      ranks = vocabulary.collective_members();
    } else if (awaited != nullptr && awaited->peer != kAnySource &&
               vocabulary.communicator(awaited->envelope.context)) {
      ranks.push_back(awaited->peer);
    } else {
      return {};
    }
  }
  // Frames that wait for room may be what another rank needs, and a third may hold that room.
  return protocol_.backlog().empty() ? ranks : std::vector<Rank>();
}

void WaitReporter::answer(const Question& question, bool polling) {
  const bool interrupted = interrupt_ == Interrupt::deferred;
  if (interrupted || question.topic == Question::Topic::explanation) {
    if (!interrupted && question.number == answered_) return;
    channel_->report(control::Kind::explaining, {});
    channel_->report(control::Kind::explanation, control::pack(explain(polling)));
    if (interrupted) raise_deferred_interrupt();
  } else {
    if (question.number == 0 || (question.number == answered_ && epoch_ == answered_epoch_)) return;
    const auto traffic = !polling && is_blocked() ? count_traffic_() : std::nullopt;
    if (!traffic) return;
    channel_->report(control::Kind::snapshot,
                     control::pack(Snapshot{question.number, epoch_, *traffic, needs(), ties_()}));
    answered_epoch_ = epoch_;
  }
  answered_ = question.number;
}

std::vector<std::string> WaitReporter::explain(bool polling) const {
  Explanation explanation(protocol_, vocabulary);
  if (polling) explanation.add_call("polls", os::CallSite::of_this_thread(), nullptr);
  for (Sleeper* each = sleepers_.first(); each != nullptr; each = sleepers_.after(*each)) {
    explanation.add_call("waits", each->site_, each->awaited_);
  }
  return explanation.finish();
}

std::vector<std::string> WaitReporter::unreceived(std::size_t most) const {
  std::vector<std::string> messages;
  const List<Message>& unexpected = protocol_.unexpected();
  for (const Message* each = unexpected.first(); each != nullptr && messages.size() < most;
       each = unexpected.after(*each)) {
    messages.push_back(describe(*each, vocabulary));
  }
  return messages;
}

}  // namespace minimpi::diagnosis
