#include "runtime/observe/wait_reporter.hpp"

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
  if (wait_reporter_.channel_ != nullptr) site_ = os::CallSite::of_this_thread();
}

WaitReporter::Sleeper::~Sleeper() {
  unlink();
  ++wait_reporter_.epoch_;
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

void WaitReporter::answer(const Question& question, bool polling) {
  if (question.number == answered_) return;
  if (question.topic == Question::Topic::explanation) {
    channel_->report(control::Kind::explanation, control::pack(explain(polling)));
  } else {
    const auto traffic = !polling && is_blocked() ? count_traffic_() : std::nullopt;
    if (!traffic) return;
    channel_->report(control::Kind::snapshot,
                     control::pack(Snapshot{question.number, epoch_, *traffic}));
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
