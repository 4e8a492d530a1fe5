#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace minimpi::membership {

// How many members must remain for a silent one to be left out.
enum class Quorum : std::uint8_t {
  majority,  // of those that are not known to be gone
  any,       // so each side of a partition goes on by itself
};

// One member's part in agreeing on who is left out of a group. It does no I/O, and needs messages
// from one sender to arrive in order.
//
// Each member tells all the others whom it excludes, excludes whom they do, and from then on
// ignores the excluded. So every set that it hears of is part of its own, and is the same if it is
// as large. The size of the set numbers a round, which has two phases, as in Paxos:
//
//   1. Once all who remain have reached the round, and they are a quorum, accept a proposal. If
//      they all last accepted the same one, an excluded member may have decided on it, so it
//      stands. Otherwise the proposal is the round's own set.
//   2. Once all who remain have accepted in this round, decide, and tell the others.
//
// A proposal is always the set of some round, so that round's number names it. With it goes the
// bitwise AND of the flags of that round's remaining members, so they agree on that too.
//
// Why no two members decide differently. If their deciding rounds share a member, then all who
// remain in the later round accepted the earlier decision, and phase 1 keeps it. If they share
// none, each side has excluded all of the other. A member that has excluded us counts as a voter
// even once it is gone, so each side would have to outnumber the other.
class Agreement {
 public:
  enum class Step : std::uint8_t {
    join,     // with the member's own flags
    exclude,  // the subject is a member
    accept,   // the subject is a proposal, with its flags
    decide,   // on the proposal that was accepted last
  };
  using Flags = std::uint64_t;
  // Tells all the other members.
  using Announce = std::function<void(Step step, int subject, Flags flags)>;

  Agreement(int size, int self, Quorum quorum, Announce announce);

  // Until this, it only listens.
  void join(Flags flags);
  void hear(int from, Step step, int subject, Flags flags);
  // For a member that has died or left, once all that it sent has been heard.
  void exclude_gone(int member);
  // For members that may be alive. Does nothing and returns false unless a quorum would remain.
  bool exclude_silent(std::span<const int> silent);
  void give_up() { exclude(self_); }
  // Accepts and decides, as far as what has been heard allows.
  void advance();

  // The members that keep this one from its next phase.
  std::vector<int> laggards() const;
  bool has_quorum() const { return is_quorum(members_.size() - excluded_.size()); }
  // Grows with each new round and phase, for each of which all members must answer again.
  std::size_t stage() const { return 2 * excluded_.size() + (has_accepted(self_) ? 1 : 0); }

  bool joined() const { return members_[self_].joined; }
  // Whether this member is out, by its own choice or another's.
  bool expelled() const { return members_[self_].excluded; }
  // In the order that they were announced.
  const std::vector<int>& excluded() const { return excluded_; }
  // Who is left out, in order of rank. It may lack members that were excluded at the last moment.
  const std::optional<std::vector<int>>& decision() const { return decision_; }
  // Once decided: the bits that all have set who are not left out.
  Flags common_flags() const { return members_[self_].proposal.flags; }

 private:
  static constexpr int kNone = -1;

  struct Proposal {
    int round = kNone;
    Flags flags = 0;
  };

  struct Member {
    bool joined = false;
    bool excluded = false;
    bool gone = false;         // dead, left, or out by its own word
    bool excludes_us = false;  // so it may have voted on another side
    int round = 0;             // how many exclusions it has announced
    Flags flags = 0;
    Proposal proposal;        // the last that it accepted
    int accepted_in = kNone;  // and in which round
  };

  int round() const { return static_cast<int>(excluded_.size()); }
  bool is_over() const { return expelled() || decision_; }
  bool has_accepted(int member) const { return members_[member].accepted_in == round(); }
  bool is_quorum(std::size_t remaining) const;
  Proposal proposal() const;
  void exclude(int member);
  void decide();

  int self_;
  Quorum quorum_;
  Announce announce_;
  std::vector<Member> members_;
  std::vector<int> excluded_;
  std::optional<std::vector<int>> decision_;
};

}  // namespace minimpi::membership
