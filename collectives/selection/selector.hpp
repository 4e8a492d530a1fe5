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

Placement placement_of(const Communicator& comm);

inline bool suits(const Algorithm& algorithm, const Situation& situation) {
  if (situation.messages_only && algorithm.id >= kFirstSharedId) return false;
  return algorithm.needs.holds == nullptr || algorithm.needs.holds(situation);
}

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

  Situation situation(const Team& team, const Call& call) {
    return situation(team, question_of(team, call));
  }

  const Choice& choose(Team& team, const Call& call, bool messages_only = false) {
    Question question = question_of(team, call);
    question.messages_only = messages_only;
    if (!memos_) [[unlikely]] {
      memos_ = std::make_unique<Memos>();
    }
    Memo& memo = (*memos_)[static_cast<std::size_t>(call.kind)][messages_only ? 1 : 0];
    if (memo.choice.algorithm == nullptr || memo.question != question) {
      memo = {question, decide(team, call.kind, question)};
    }
    return memo.choice;
  }

 private:
  struct Question {
    std::size_t bytes = 0;
    std::size_t unit = 1;
    bool commutative = true;
    bool order_sensitive = false;
    bool user_operation = false;
    bool messages_only = false;

    friend bool operator==(const Question&, const Question&) = default;
  };
  struct Memo {
    Question question;
    Choice choice;
  };
  using Memos = std::array<std::array<Memo, 2>, kCollectiveCount>;

  static Question question_of(const Team& team, const Call& call) {
    const std::size_t bytes = message_bytes(call, team.comm());
    if (call.reducer == nullptr) return {bytes};
    return {bytes, call.reducer->unit(), call.reducer->commutative(),
            call.reducer->order_sensitive(), !call.reducer->op().is_builtin()};
  }
  Situation situation(const Team& team, const Question& question);
  Choice decide(Team& team, Collective kind, const Question& question);

  std::shared_ptr<const Policy> policy_;
  std::shared_ptr<Selector> replaced_;
  std::optional<Placement> placement_;
  std::unique_ptr<Memos> memos_;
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
