#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace minimpi::embed {

// One member's part in agreeing on who is left out of a group. It does no I/O, and needs messages
// from one sender to arrive in order.
//
// Each member tells all the others whom it excludes, excludes whom they do, and from then on
// ignores the excluded. So every set that it hears of is part of its own, and is the same if it is
// as large. It decides once all the rest have announced its set. Then it passes the decision on
// and is done, as is whoever hears it.
//
// Two members that decide differently cannot both be in each other's group: the one with the
// smaller set stopped before announcing the larger, so the other must have excluded it.
class Agreement {
 public:
  enum class Step {
    join,
    exclude,  // the subject
    drop,     // the subject is in the set that the next `decide` ends
    decide,
  };
  // Tells all the other members.
  using Announce = std::function<void(Step step, int subject)>;

  Agreement(int size, int self, Announce announce);

  // Until this, it only listens.
  void join();
  void hear(int from, Step step, int subject);
  // For a member that is gone. A member that excludes itself gives up.
  void exclude(int member);
  // Excludes those that keep this member from deciding.
  void exclude_laggards();
  void decide_if_ready();

  bool joined() const { return members_[self_].joined; }
  bool expelled() const { return members_[self_].excluded; }
  // In the order that they were announced.
  const std::vector<int>& excluded() const { return excluded_; }
  // Who is left out, in order of rank.
  const std::optional<std::vector<int>>& decision() const { return decision_; }

 private:
  struct Member {
    bool joined = false;
    bool excluded = false;
    std::size_t exclusions = 0;  // that it has announced
    std::vector<int> dropped;
  };

  bool is_over() const { return expelled() || decision_; }
  std::vector<int> laggards() const;
  void decide(std::vector<int> left_out);

  int self_;
  Announce announce_;
  std::vector<Member> members_;
  std::vector<int> excluded_;
  std::optional<std::vector<int>> decision_;
};

}  // namespace minimpi::embed
