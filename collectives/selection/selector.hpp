#pragma once

#include <array>
#include <memory>
#include <optional>

#include "collectives/catalogue.hpp"
#include "collectives/ops/reducer.hpp"
#include "collectives/team.hpp"

namespace minimpi {

// The message size that Situation::bytes describes.
std::size_t message_bytes(const Call& call, const Communicator& comm);

RankDistribution distribution_of(const Communicator& comm);

// Whether the algorithm gives the right answer here.
inline bool suits(const Algorithm& algorithm, const Situation& situation) {
  if (situation.messages_only && algorithm.id >= kFirstSharedId) return false;
  return algorithm.needs.holds == nullptr || algorithm.needs.holds(situation);
}

// Whether it combines in the documented order, or the order does not matter.
inline bool keeps_order(const Algorithm& algorithm, const Situation& situation) {
  return !situation.order_sensitive ||
         (algorithm.repeatable != nullptr && algorithm.repeatable(situation));
}

Choice built_in_choice(Collective kind, const Situation& situation);
// What Open MPI up to 4.0 chose for reduce.
Choice classic_reduce_choice(const Situation& situation);

// Chooses algorithms for one set of ranks: the forced one, else the rules file's, else that of the
// built-in rules. It remembers its last answer for each collective. Duplicates of a team share it.
class Selector {
 public:
  // Collectives in flight may still consult `replaced`.
  explicit Selector(std::shared_ptr<const Policy> policy, std::shared_ptr<Selector> replaced = {})
      : policy_(std::move(policy)), replaced_(std::move(replaced)) {}

  const Policy& policy() const { return *policy_; }

  // For a team with too few calls to repay mapping shared regions. All its ranks must ask for this
  // before their first call.
  void keep_to_messages() { keeps_to_messages_ = true; }
  bool keeps_to_messages() const { return keeps_to_messages_; }

  Situation situation(const Team& team, const Call& call) {
    return situation(team, traits_of(team, call));
  }

  const Choice& choose(Team& team, const Call& call, bool messages_only = false) {
    CallTraits traits = traits_of(team, call);
    traits.messages_only = messages_only;
    if (!cache_) [[unlikely]] {
      cache_ = std::make_unique<ChoiceCache>();
    }
    CachedChoice& cached = (*cache_)[static_cast<std::size_t>(call.kind)][messages_only ? 1 : 0];
    if (cached.choice.algorithm == nullptr || cached.traits != traits) {
      cached = {traits, decide(team, call.kind, traits)};
    }
    return cached.choice;
  }

 private:
  // The part of a Situation that changes from call to call.
  struct CallTraits {
    std::size_t bytes = 0;
    std::size_t unit = 1;
    bool commutative = true;
    bool order_sensitive = false;
    bool user_operation = false;
    bool messages_only = false;

    friend bool operator==(const CallTraits&, const CallTraits&) = default;
  };
  struct CachedChoice {
    CallTraits traits;
    Choice choice;
  };
  using ChoiceCache = std::array<std::array<CachedChoice, 2>, kCollectiveCount>;

  static CallTraits traits_of(const Team& team, const Call& call) {
    const std::size_t bytes = message_bytes(call, team.comm());
    if (call.reducer == nullptr) return {bytes};
    return {bytes, call.reducer->unit(), call.reducer->commutative(),
            call.reducer->order_sensitive(), !call.reducer->op().is_builtin()};
  }
  Situation situation(const Team& team, const CallTraits& traits);
  Choice decide(Team& team, Collective kind, const CallTraits& traits);

  std::shared_ptr<const Policy> policy_;
  std::shared_ptr<Selector> replaced_;
  std::optional<RankDistribution> distribution_;
  int cpus_ = 0;  // known along with the distribution
  bool keeps_to_messages_ = false;
  std::unique_ptr<ChoiceCache> cache_;
};

inline std::size_t message_bytes(const Call& call, const Communicator& comm) {
  const auto size = static_cast<std::size_t>(comm.size());
  switch (call.kind) {
    case Collective::bcast:
    case Collective::allgather:
    case Collective::alltoall:
      return call.recv.size();
    case Collective::gather:
      return comm.rank() == call.root ? call.recv.size() : call.send.size() * size;
    case Collective::scatter:
      return comm.rank() == call.root ? call.send.size() : call.recv.size() * size;
    case Collective::allgatherv: {
      std::size_t total = 0;
      for (const Payload& block : call.recv_blocks) total += block.size();
      return total;
    }
    default:
      return call.reducer != nullptr ? call.input().size() : 0;
  }
}

}  // namespace minimpi
