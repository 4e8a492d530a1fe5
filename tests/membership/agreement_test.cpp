#include "membership/agreement.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <set>

namespace minimpi::membership {
namespace {

struct Troubles {
  bool deaths = false;      // a member may die between any two messages that it sends
  bool freezes = false;     // or stop at such a point for a while
  bool partitions = false;  // the members may be cut in two, for a while or for good
  bool impatience = false;  // a member may time out at any moment, however well the others are
};

// Runs the members in a random order. A member's announcements queue up and leave one at a time,
// and it does nothing else meanwhile. Unless members are impatient, one times out only when nothing
// else can happen.
class Schedule {
 public:
  Schedule(unsigned seed, Quorum quorum, Troubles troubles)
      : random_(seed), troubles_(troubles), size_(2 + below(5)), wires_(size_ * size_) {
    processes_.resize(size_);
    for (int rank = 0; rank < size_; ++rank) {
      Process& process = processes_[rank];
      if (troubles.deaths && below(4) == 0) process.dies_after = below(4 * size_);
      if (troubles.freezes && below(4) == 0) process.freezes_after = below(4 * size_);
      process.side = troubles.partitions ? below(2) : 0;
      members.emplace_back(size_, rank, quorum, [this, rank](auto step, int subject, auto flags) {
        for (int to = 0; to < size_; ++to) {
          if (to != rank) processes_[rank].outbox.push_back({to, step, subject, flags});
        }
      });
    }
    cut_after_ = below(3 * size_ * size_);
  }

  // Goes on until all who can have decided, been expelled, or found no quorum. Then frozen members
  // thaw, the partition may heal, and all try again.
  void run() {
    settle();
    for (Process& process : processes_) process.freezes_after = kNever;
    if (below(2) == 0) cut_after_ = kNever;
    settle();
  }

  int size() const { return size_; }
  bool is_dead(int rank) const { return processes_[rank].sent >= processes_[rank].dies_after; }
  int side(int rank) const { return processes_[rank].side; }

  // Those of dead members count too, since they may have acted on them.
  std::set<std::vector<int>> decisions() const {
    std::set<std::vector<int>> all;
    for (const Agreement& member : members) {
      if (member.decision()) all.insert(*member.decision());
    }
    return all;
  }

  std::vector<Agreement> members;

 private:
  static constexpr int kNever = 1 << 30;

  struct Message {
    int to;
    Agreement::Step step;
    int subject;
    Agreement::Flags flags;
  };
  struct Process {
    std::deque<Message> outbox;
    std::set<int> deaths_heard;
    int sent = 0;
    int dies_after = kNever;
    int freezes_after = kNever;
    int side = 0;
  };

  bool is_cut() const { return sent_ >= cut_after_; }
  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool runs(int rank) const {
    return !is_dead(rank) && processes_[rank].sent < processes_[rank].freezes_after;
  }

  // Tries `action` on 0 to count - 1, from a random start, until it does something.
  template <class Action>
  bool any_of(int count, Action action) {
    const int start = below(count);
    for (int i = 0; i < count; ++i) {
      if (action((start + i) % count)) return true;
    }
    return false;
  }

  void settle() {
    const auto take_step = [&](int pair) { return step(pair / size_, pair % size_); };
    const auto lose_patience = [&](int rank) { return time_out(rank); };
    do {
      if (troubles_.impatience && below(30) == 0) time_out(below(size_));
    } while (any_of(size_ * size_, take_step) || any_of(size_, lose_patience));
  }

  bool step(int rank, int other) {
    if (!runs(rank)) return false;
    Process& process = processes_[rank];
    Agreement& member = members[rank];
    std::deque<Message>& wire = wires_[other * size_ + rank];
    if (!process.outbox.empty()) {
      wires_[rank * size_ + process.outbox.front().to].push_back(process.outbox.front());
      process.outbox.pop_front();
      ++process.sent;
      ++sent_;
      return true;
    }
    const bool connected = !is_cut() || side(rank) == side(other);
    if (other == rank && !member.joined()) {
      member.join(~(1U << rank));
    } else if (connected && !wire.empty()) {
      member.hear(other, wire.front().step, wire.front().subject, wire.front().flags);
      wire.pop_front();
    } else if (connected && is_dead(other) && process.deaths_heard.insert(other).second) {
      member.exclude_gone(other);
    } else {
      return false;
    }
    member.advance();
    return true;
  }

  bool time_out(int rank) {
    Agreement& member = members[rank];
    if (!runs(rank) || !member.joined() || member.decision() || member.expelled()) return false;
    if (!member.exclude_silent(member.laggards())) return false;
    member.advance();
    return true;
  }

  std::mt19937 random_;
  Troubles troubles_;
  int size_;
  std::vector<std::deque<Message>> wires_;
  std::vector<Process> processes_;
  int sent_ = 0;
  int cut_after_ = kNever;
};

constexpr unsigned kSeeds = 3000;

TEST(Agreement, AllSurvivorsOfDeathsDecideAlike) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Schedule job(seed, Quorum::majority, {.deaths = true});
    job.run();
    ASSERT_LE(job.decisions().size(), 1) << "seed " << seed;
    for (int rank = 0; rank < job.size(); ++rank) {
      ASSERT_TRUE(job.is_dead(rank) || job.members[rank].decision()) << "seed " << seed;
    }
  }
}

TEST(Agreement, AGroupNeverHasTwoSuccessors) {
  int with_living_member_left_out = 0;
  for (unsigned seed = 0; seed < 4 * kSeeds; ++seed) {
    Schedule job(seed, Quorum::majority, {seed % 3 != 0, true, seed % 4 != 0, seed % 5 < 2});
    job.run();
    ASSERT_LE(job.decisions().size(), 1) << "seed " << seed;
    for (int rank = 0; rank < job.size(); ++rank) {
      const auto& left_out = job.members[rank].decision();
      if (!left_out) continue;
      ASSERT_FALSE(std::ranges::binary_search(*left_out, rank)) << "seed " << seed;
      // Each member clears its own bit, so those of the left out remain.
      Agreement::Flags expected = ~0U << job.size();
      for (const int other : *left_out) expected |= 1U << other;
      ASSERT_EQ(job.members[rank].common_flags(), expected) << "seed " << seed;
      const auto lives = [&](int other) { return !job.is_dead(other); };
      with_living_member_left_out += std::ranges::any_of(*left_out, lives) ? 1 : 0;
    }
  }
  EXPECT_GT(with_living_member_left_out, kSeeds) << "the hard case hardly came up";
}

TEST(Agreement, TheLargerSideOfAPartitionGoesOn) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Schedule job(seed, Quorum::majority, {.partitions = true});
    job.run();
    std::array<int, 2> sizes{};
    for (int rank = 0; rank < job.size(); ++rank) ++sizes[job.side(rank)];
    for (int rank = 0; rank < job.size(); ++rank) {
      if (2 * sizes[job.side(rank)] <= job.size()) continue;
      ASSERT_TRUE(job.members[rank].decision()) << "seed " << seed;
    }
  }
}

TEST(Agreement, IfAMinorityMayGoOnEveryoneEndsAndSidesSplit) {
  int splits = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Schedule job(seed, Quorum::any, {true, true, true, seed % 2 == 0});
    job.run();
    splits += job.decisions().size() > 1 ? 1 : 0;
    for (int rank = 0; rank < job.size(); ++rank) {
      const Agreement& member = job.members[rank];
      ASSERT_TRUE(job.is_dead(rank) || member.decision() || member.expelled()) << "seed " << seed;
      for (int other = 0; other < rank; ++other) {
        const Agreement& peer = job.members[other];
        if (!member.decision() || !peer.decision() || member.decision() == peer.decision())
          continue;
        ASSERT_EQ(std::ranges::count(member.excluded(), other), 1) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(splits, 0);
}

}  // namespace
}  // namespace minimpi::membership
