#include "runtime/diagnosis/informant.hpp"

#include "runtime/bootstrap/control.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/diagnosis/explanation.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::diagnosis {

Informant::Sleeper::Sleeper(Informant& informant, const Operation* awaited, bool has_deadline,
                            unsigned stirs)
    : informant_(informant), awaited_(awaited), has_deadline_(has_deadline), stirs_(stirs) {
  informant_.sleepers_.push_back(*this);
  ++informant_.epoch_;
  if (informant_.bootstrap_.takes_reports()) site_ = os::CallSite::of_this_thread();
}

Informant::Sleeper::~Sleeper() {
  unlink();
  ++informant_.epoch_;
}

bool Informant::is_blocked() const {
  constexpr std::chrono::milliseconds kLongEnough{200};
  std::size_t threads = 1;  // the service thread
  for (Sleeper* each = sleepers_.first(); each != nullptr; each = sleepers_.after(*each)) {
    const bool about_to_wake = each->has_deadline_ || each->stirs_ != lock_.stirs();
    if (about_to_wake || Clock::now() - each->since_ < kLongEnough) return false;
    ++threads;
  }
  // Where threads share the runtime, any other thread may yet send something.
  return !sleepers_.empty() && (!lock_.enabled() || os::thread_count() == threads);
}

void Informant::answer(const Question& question, bool polling) {
  if (question.number == answered_) return;
  if (question.topic == Question::Topic::explanation) {
    bootstrap_.report(control::Kind::explanation, control::pack(explain(polling)));
  } else {
    const auto traffic = !polling && is_blocked() ? count_traffic_() : std::nullopt;
    if (!traffic) return;
    bootstrap_.report(control::Kind::snapshot,
                      control::pack(Snapshot{question.number, epoch_, *traffic}));
  }
  answered_ = question.number;
}

std::vector<std::string> Informant::explain(bool polling) const {
  Explanation explanation(protocol_, vocabulary);
  if (polling) explanation.add_call("polls", os::CallSite::of_this_thread(), nullptr);
  for (Sleeper* each = sleepers_.first(); each != nullptr; each = sleepers_.after(*each)) {
    explanation.add_call("waits", each->site_, each->awaited_);
  }
  return explanation.finish();
}

std::vector<std::string> Informant::unreceived(std::size_t most) const {
  std::vector<std::string> messages;
  const List<Message>& early = protocol_.early();
  for (const Message* each = early.first(); each != nullptr && messages.size() < most;
       each = early.after(*each)) {
    messages.push_back(describe(*each, vocabulary));
  }
  return messages;
}

}  // namespace minimpi::diagnosis
