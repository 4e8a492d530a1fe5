// A window's open epochs in words, for errors and for reports of deadlock.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "rma/window.hpp"

namespace minimpi::rma {
namespace {

// "rank 3", or "ranks 0, 1, 2, 3 and 60 more".
std::string list_ranks(std::span<const Rank> ranks) {
  constexpr std::size_t kMostListed = 4;
  if (ranks.empty()) return "no rank";
  const std::span listed = ranks.first(std::min(ranks.size(), kMostListed));
  const std::size_t more = ranks.size() - listed.size();
  return fmt::format("rank{} {}{}", ranks.size() > 1 ? "s" : "", fmt::join(listed, ", "),
                     more != 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

// Ranks are those of the job, as in the rest of a report.
std::vector<std::string> Window::describe_epochs() const {
  std::vector<std::string> phrases;
  const auto say = [&](std::string_view phrase, auto applies) {
    std::vector<Rank> ranks;
    for (Rank rank = 0; rank < comm_.size(); ++rank) {
      if (applies(targets_[rank])) ranks.push_back(comm_.job_rank(rank));
    }
    if (!ranks.empty()) phrases.push_back(fmt::format("{} {}", phrase, list_ranks(ranks)));
  };
  const auto in_job = [&](std::vector<Rank> ranks) {
    for (Rank& rank : ranks) rank = comm_.job_rank(rank);
    return list_ranks(ranks);
  };
  const auto awaits_lock = [](const Target& target) {
    return target.outbox && target.outbox->awaits_lock();
  };
  const auto holds = [&](const Target& target, LockMode mode) {
    return target.permit == Permit::locked && target.mode == mode && !awaits_lock(target);
  };

  if (epoch_ == Epoch::fence) phrases.emplace_back("has made accesses since its last fence");
  if (epoch_ == Epoch::started) phrases.push_back("has started an epoch to " + in_job(permitted_));
  if (epoch_ == Epoch::lock_all) phrases.emplace_back("has locked all ranks");
  say("holds the exclusive lock of",
      [&](const Target& t) { return holds(t, LockMode::exclusive); });
  say("holds a shared lock of", [&](const Target& t) { return holds(t, LockMode::shared); });
  say("holds an unchecked lock of", [](const Target& t) { return t.permit == Permit::unchecked; });
  say("has asked for the lock of",
      [&](const Target& t) { return awaits_lock(t) || t.permit == Permit::acquiring; });
  say("has seen no post from", [&](const Target& t) {
    return t.permit == Permit::awaiting_post && t.is_direct() &&
           !has_reached(t.control->posts_to(targets_[comm_.rank()].local_rank), t.starts);
  });
  if (posted_to_) {
    phrases.push_back(fmt::format("has posted to {}, of which {} did not complete",
                                  in_job(*posted_to_), completions_due_ - control_->completions));
  }
  if (const std::vector<Rank> queue = server_->lock_queue(); !queue.empty()) {
    const std::optional<Rank> holder = control_->lock.exclusive_holder();
    phrases.push_back(
        fmt::format("has its lock wanted by {} and {}", in_job(queue),
                    holder ? "held by " + in_job({*holder})
                           : fmt::format("shared by {} in all", control_->lock.shared_holders())));
  }
  return phrases;
}

}  // namespace minimpi::rma
