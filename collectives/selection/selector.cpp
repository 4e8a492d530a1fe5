#include "collectives/selection/selector.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>
#include "collectives/selection/policy.hpp"

namespace minimpi {
namespace {

// Logs the choice. Only a team's first rank does, since all would write the same.
void explain_choice(Team& team, const Situation& situation, const Choice& choice,
                    std::string_view reason) {
  if (team.comm().rank() != 0 || !team.workspace().log().enabled(LogLevel::info)) return;
  const std::size_t segment = choice.tuning.segment_size;
  const std::string what =
      fmt::format("{}{}, {}", choice.algorithm->name,
                  segment == 0 ? "" : fmt::format(" with {}-byte segments", segment), reason);
  const std::string_view collective = name_of(choice.algorithm->collective);
  team.workspace().log_once(LogLevel::info,
                            fmt::format("{} {} {}", collective, situation.size, what),
                            fmt::format("{} of {} bytes on {} ranks: {}", collective,
                                        situation.bytes, situation.size, what));
}

void explain_fallback(Team& team, const Algorithm& unsuitable, const Algorithm& instead) {
  // With one rank there is nothing to choose between.
  if (team.comm().rank() != 0 || team.comm().size() == 1) return;
  const std::string subject =
      fmt::format("{} algorithm '{}'", name_of(unsuitable.collective), unsuitable.name);
  team.workspace().log_once(LogLevel::warning, subject,
                            fmt::format("{} needs {}; falling back to '{}'", subject,
                                        unsuitable.needs.text, instead.name));
}

}  // namespace

RankDistribution distribution_of(const Communicator& comm) {
  std::vector<int> hosts;
  hosts.reserve(static_cast<std::size_t>(comm.size()));
  for (Rank rank = 0; rank < comm.size(); ++rank) hosts.push_back(comm.host_of(rank));
  if (!std::is_sorted(hosts.begin(), hosts.end())) std::sort(hosts.begin(), hosts.end());
  if (std::adjacent_find(hosts.begin(), hosts.end()) == hosts.end())
    return RankDistribution::one_per_host;
  return hosts.front() == hosts.back() ? RankDistribution::one_host : RankDistribution::mixed;
}

Situation Selector::situation(const Team& team, const CallTraits& traits) {
  const Communicator& comm = team.comm();
  if (!distribution_) {
    distribution_ = distribution_of(comm);
    // Each job knows only its own CPUs, and all ranks must make the same choice.
    cpus_ = comm.spans_jobs() ? INT_MAX : comm.engine().job().cpus;
  }
  return {.size = comm.size(),
          .distribution = *distribution_,
          .crowded = distribution_ == RankDistribution::one_host && comm.engine().job().crowded,
          .cpus = cpus_,
          .few_cpu_rules = policy_->optimizations().few_cpu_rules,
          .reproducible = policy_->reproducible(),
          .bytes = traits.bytes,
          .unit = traits.unit,
          .commutative = traits.commutative,
          .order_sensitive = traits.order_sensitive,
          .user_operation = traits.user_operation,
          .messages_only = traits.messages_only || keeps_to_messages_};
}

Choice Selector::decide(Team& team, Collective kind, const CallTraits& traits) {
  const Situation now = situation(team, traits);
  const Policy::Overrides& overrides = policy_->overrides(kind);
  const Algorithm* refused = nullptr;
  const auto accept = [&](const Choice& candidate) {
    if (suits(*candidate.algorithm, now)) return true;
    if (refused == nullptr && !now.messages_only) refused = candidate.algorithm;
    return false;
  };

  const auto [choice, reason] = [&]() -> std::pair<Choice, std::string_view> {
    if (overrides.classic) return {classic_reduce_choice(now), "chosen by the classic model"};
    if (const Choice forced{overrides.algorithm}; forced.algorithm != nullptr && accept(forced)) {
      return {forced, "forced by a setting"};
    }
    if (const Rules* rules = policy_->rules()) {
      const Choice* listed = rules->find(kind, now);
      if (listed != nullptr && (!rules->repeatable_only || keeps_order(*listed->algorithm, now)) &&
          accept(*listed)) {
        return {*listed, "chosen by the rules file"};
      }
    }
    return {built_in_choice(kind, now), "chosen by the built-in rules"};
  }();

  const Choice adjusted{choice.algorithm, overrides.adjust(choice.tuning)};
  if (refused != nullptr) explain_fallback(team, *refused, *choice.algorithm);
  explain_choice(team, now, adjusted, reason);
  return adjusted;
}

}  // namespace minimpi
