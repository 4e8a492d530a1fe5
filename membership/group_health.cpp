#include "membership/group_health.hpp"

#include <algorithm>
#include <utility>

namespace minimpi::membership {

Notice failure_notice(Notice::Kind kind, const Cause& cause) {
  Notice notice{kind, {static_cast<std::uint64_t>(cause.fault)}};
  if (cause.rank) notice.numbers.push_back(*cause.rank);
  notice.numbers.insert(notice.numbers.end(), cause.others.begin(), cause.others.end());
  return notice;
}

Notice agreement_notice(Agreement::Step step, int subject, Agreement::Flags flags) {
  return {Notice::Kind::agreement,
          {static_cast<std::uint64_t>(step), static_cast<std::uint64_t>(subject), flags}};
}

GroupHealth::GroupHealth(Membership& membership, const Communicator& comm, GroupHealth* parent,
                         std::function<void()> on_change)
    : membership_(membership),
      comm_(comm),
      notices_(notices_of(comm)),
      parent_(parent),
      on_change_(std::move(on_change)) {}

std::optional<Rank> GroupHealth::rank_of(Rank job_rank) const {
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (comm_.job_rank(rank) == job_rank) return rank;
  }
  return std::nullopt;
}

void GroupHealth::update(Clock::time_point now) {
  tell_others();
  while (const std::optional<Notice> notice = notices_.take()) hear(*notice, now);
  if (deaths_seen_ != comm_.engine().job().deaths) note_deaths();
  if (!alone_ && last_departure()) {
    alone_ = true;
    on_change_();
  }
  if (parent_ != nullptr && !revoked_) follow_parent(now);
  revocations_seen_ = membership_.revocations;
}

void GroupHealth::hear(const Notice& notice, Clock::time_point now) {
  const std::vector<std::uint64_t>& numbers = notice.numbers;
  switch (notice.kind) {
    case Notice::Kind::broken:
    case Notice::Kind::revoked:
      return hear_of_failure(notice);
    case Notice::Kind::who_is_there:
      if (waiting_collectives_ == 0) return;
      return membership_.sender().send(notices_.comm(), notice.from, {Notice::Kind::here});
    case Notice::Kind::here:
      answered_at_.resize(comm_.size());
      answered_at_[notice.from] = now;
      return;
    case Notice::Kind::agreement:
      if (numbers.size() != 3 || std::cmp_greater_equal(numbers[1], comm_.size())) return;
      return agreement().hear(notice.from, static_cast<Agreement::Step>(numbers[0]),
                              static_cast<int>(numbers[1]),
                              static_cast<Agreement::Flags>(numbers[2]));
    default:
      return;
  }
}

void GroupHealth::hear_of_failure(const Notice& notice) {
  if (notice.numbers.empty()) return;
  Cause cause{static_cast<Fault>(notice.numbers[0])};
  for (const std::uint64_t rank : std::span(notice.numbers).subspan(1)) {
    if (std::cmp_greater_equal(rank, comm_.size())) continue;
    if (cause.rank) cause.others.push_back(static_cast<Rank>(rank));
    if (!cause.rank) cause.rank = static_cast<Rank>(rank);
  }
  notice.kind == Notice::Kind::revoked ? revoke(std::move(cause)) : mark_broken(std::move(cause));
}

void GroupHealth::note_deaths() {
  const unsigned deaths = comm_.engine().job().deaths;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    const Fault fate = fate_of(rank);
    if (fate == Fault::none || fate == Fault::peer_left) continue;
    if (std::ranges::find(dead_, rank) != dead_.end()) continue;
    dead_.push_back(rank);
    mark_broken({fate, rank});
    on_change_();
  }
  deaths_seen_ = deaths;
}

void GroupHealth::follow_parent(Clock::time_point now) {
  parent_->update(now);
  if (!parent_->revoked_) return;
  const Cause& cause = *parent_->cause_;
  const auto rank = cause.rank ? rank_of(parent_->comm_.job_rank(*cause.rank)) : std::nullopt;
  revoke({rank ? cause.fault : Fault::revoked, rank});
}

// Once all the others have gone, how the highest of them went.
std::optional<Cause> GroupHealth::last_departure() const {
  std::optional<Cause> last;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (rank == comm_.rank()) continue;
    const Fault fate = fate_of(rank);
    if (fate == Fault::none) return std::nullopt;
    last = Cause{fate, rank};
  }
  return last;
}

std::optional<Cause> GroupHealth::take_any_source_failure() {
  if (deaths_reported_ < dead_.size()) return Cause{Fault::peer_died, dead_[deaths_reported_++]};
  return last_departure();
}

void GroupHealth::mark_broken(Cause cause) noexcept {
  if (cause_) return;
  cause_ = std::move(cause);
  others_know_ = false;
  tell_others();
  on_change_();
}

void GroupHealth::revoke(Cause cause) noexcept {
  mark_broken(std::move(cause));
  if (std::exchange(revoked_, true)) return;
  ++membership_.revocations;
  others_know_ = false;
  tell_others();
  on_change_();
}

void GroupHealth::tell_others() noexcept try {
  if (others_know_) return;
  const Notice::Kind kind = revoked_ ? Notice::Kind::revoked : Notice::Kind::broken;
  membership_.sender().send_to_others(notices_.comm(), failure_notice(kind, *cause_));
  others_know_ = true;
  if (revoked_) return;
  membership_.log().write(LogLevel::info, "a group of {} is broken: {}", comm_.size(),
                          cause_->text());
} catch (...) {  // Memory has run out. The next update() tries again.
}

Clock::time_point GroupHealth::call_roll(Clock::time_point now) {
  if (now - roll_called_ < std::chrono::milliseconds(5)) return roll_called_;
  answered_at_.resize(comm_.size());
  membership_.sender().send_to_others(notices_.comm(), {Notice::Kind::who_is_there});
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (rank != comm_.rank()) membership_.ask_who_is_there(comm_.job_rank(rank));
  }
  return roll_called_ = now;
}

// Those that are not in the library at all are the likeliest; failing them, those that are in it,
// but in none of this group's collectives.
Cause GroupHealth::absent_since(Clock::time_point asked) const {
  std::vector<Rank> silent;
  std::vector<Rank> elsewhere;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (rank == comm_.rank() || fate_of(rank) != Fault::none) continue;
    if (answered_at_[rank] >= asked) continue;
    const bool in_library = membership_.last_answer_of(comm_.job_rank(rank)) >= asked;
    (in_library ? elsewhere : silent).push_back(rank);
  }
  const std::vector<Rank>& absent = silent.empty() ? elsewhere : silent;
  if (absent.empty()) return {Fault::deadline};
  constexpr std::ptrdiff_t kMostNamed = 8;
  return {Fault::deadline,
          absent.front(),
          {absent.begin() + 1, absent.begin() + std::min(kMostNamed, std::ssize(absent))}};
}

Agreement& GroupHealth::agreement() {
  if (!agreement_) {
    const auto announce = [this](Agreement::Step step, int subject, Agreement::Flags flags) {
      membership_.sender().send_to_others(notices_.comm(), agreement_notice(step, subject, flags));
    };
    agreement_.emplace(comm_.size(), comm_.rank(), membership_.quorum(), announce);
  }
  return *agreement_;
}

}  // namespace minimpi::membership
