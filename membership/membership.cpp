#include "membership/membership.hpp"

#include <algorithm>

#include "membership/context_salts.hpp"

namespace minimpi::membership {
namespace {

// The length of each list of things that may matter later. The oldest entries go first.
constexpr std::size_t kMostRemembered = 32;

}  // namespace

Membership::Membership(const Communicator& world, NoticeSender& sender, const Log& log,
                       Quorum quorum)
    : reader_(world.view(derive_context(world.context(), kRankNoticeSalt))),
      sender_(sender),
      log_(log),
      quorum_(quorum) {}

void Membership::serve(Clock::time_point now) {
  while (std::optional<Notice> notice = reader_.take()) {
    answered_at_[notice->from] = now;
    if (notice->kind == Notice::Kind::who_is_there) {
      sender_.send(reader_.comm(), notice->from, {Notice::Kind::here});
    } else if (notice->kind == Notice::Kind::waiting && notice->numbers.size() == 3) {
      early_questions_.push_back(std::move(*notice));
    }
  }
  if (early_questions_.empty()) return;
  std::erase_if(early_questions_, [this](const Notice& each) { return answer_waiting(each); });
  while (early_questions_.size() > kMostRemembered) early_questions_.pop_front();
}

void Membership::ask_who_is_there(Rank job_rank) {
  sender_.send(reader_.comm(), job_rank, {Notice::Kind::who_is_there});
}

Clock::time_point Membership::last_answer_of(Rank job_rank) const {
  const auto entry = answered_at_.find(job_rank);
  return entry != answered_at_.end() ? entry->second : Clock::time_point::min();
}

CallLog& Membership::open_call_log(const Communicator& group) {
  return call_logs_.try_emplace(group.context(), group).first->second;
}

void Membership::compare_calls(CallLog& calls, std::uint64_t number) {
  if (!calls.mark_as_sent(number)) return;
  const Communicator& group = calls.group();
  for (Rank step = 1; step < group.size(); ++step) {
    const Rank next = group.job_rank((group.rank() + step) % group.size());
    if (group.engine().fate_of(next) != Fault::none) continue;
    return sender_.send(
        reader_.comm(), next,
        {Notice::Kind::waiting, {group.context(), number, *calls.fingerprint(number)}});
  }
}

// False if this rank has not come as far as the call in question.
bool Membership::answer_waiting(const Notice& notice) {
  const std::uint64_t number = notice.numbers[1];
  const auto entry = call_logs_.find(notice.numbers[0]);
  if (entry == call_logs_.end() || number >= entry->second.count()) return false;
  CallLog& calls = entry->second;
  const std::optional<std::uint32_t> own = calls.fingerprint(number);
  if (!own || *own == notice.numbers[2]) {
    compare_calls(calls, number);
    return true;
  }
  const Communicator group = notices_of(calls.group());
  Notice broken{Notice::Kind::broken, {static_cast<std::uint64_t>(Fault::mismatch)}};
  for (Rank rank = 0; rank < group.size(); ++rank) {
    if (rank == group.rank() || group.job_rank(rank) == notice.from) broken.numbers.push_back(rank);
  }
  for (Rank to = 0; to < group.size(); ++to) sender_.send(group, to, broken);
  return true;
}

void Membership::retire(const Communicator& group, std::initializer_list<ContextId> others,
                        bool failed) {
  if (failed || call_logs_.at(group.context()).empty()) {
    call_logs_.erase(group.context());
  } else {
    retired_logs_.push_back(group.context());
  }
  for (; retired_logs_.size() > kMostRemembered; retired_logs_.pop_front()) {
    call_logs_.erase(retired_logs_.front());
  }

  for (const ContextId context : failed_contexts_) discard_arrivals(group.view(context));
  std::vector<ContextId> contexts(others);
  contexts.insert(contexts.end(), {group.context(), notices_of(group).context()});
  for (const ContextId context : contexts) {
    discard_arrivals(group.view(context));
    if (failed) failed_contexts_.push_back(context);
    if (failed_contexts_.size() > kMostRemembered) failed_contexts_.pop_front();
  }
}

}  // namespace minimpi::membership
