#include "api/cpp/agreement.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

namespace minimpi::embed {
namespace {

// Members whose messages are delivered in a random order, and which may die between any two.
class Simulation {
 public:
  Simulation(unsigned seed, bool with_false_suspicion)
      : random_(seed),
        size_(2 + below(5)),
        suspicions_(with_false_suspicion ? 2 : 0),
        wires_(size_ * size_),
        sends_left_(size_, -1) {
    for (int rank = 0; rank < size_; ++rank) {
      if (below(3) == 0) sends_left_[rank] = below(4 * size_);
      members.emplace_back(size_, rank, [this, rank](auto step, int subject) {
        for (int to = 0; to < size_ && !is_dead(rank); ++to) {
          if (to == rank) continue;
          wires_[rank * size_ + to].emplace_back(step, subject);
          --sends_left_[rank];
        }
      });
    }
  }

  bool is_dead(int rank) const { return sends_left_[rank] == 0; }

  // Returns whether every living member has come to an end.
  bool run() {
    for (int turn = 0; turn < 100'000; ++turn) {
      const auto has_ended = [&](int rank) {
        return is_dead(rank) || members[rank].decision() || members[rank].expelled();
      };
      std::vector<int> running;
      for (int rank = 0; rank < size_; ++rank) {
        if (!has_ended(rank) || (!is_dead(rank) && !members[rank].joined()))
          running.push_back(rank);
      }
      if (running.empty()) return true;
      step(running[below(static_cast<int>(running.size()))], below(size_));
    }
    return false;
  }

  std::vector<Agreement> members;

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  void step(int rank, int other) {
    Agreement& member = members[rank];
    auto& wire = wires_[other * size_ + rank];
    if (!member.joined() && below(4) == 0) {
      member.join();
    } else if (member.joined() && suspicions_ > 0 && below(20) == 0) {
      --suspicions_;
      member.exclude_laggards();
    } else if (!wire.empty()) {
      member.hear(other, wire.front().first, wire.front().second);
      wire.pop_front();
    } else if (is_dead(other)) {
      member.exclude(other);
    }
    member.decide_if_ready();
  }

  std::mt19937 random_;
  int size_;
  int suspicions_;
  std::vector<std::deque<std::pair<Agreement::Step, int>>> wires_;
  std::vector<int> sends_left_;
};

bool leaves_out(const Agreement& member, int rank) {
  return std::ranges::binary_search(*member.decision(), rank);
}

TEST(Agreement, SurvivorsDecideAlikeAndKeepEachOther) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Simulation job(seed, false);
    ASSERT_TRUE(job.run()) << "seed " << seed;
    const Agreement* first = nullptr;
    for (int rank = 0; rank < std::ssize(job.members); ++rank) {
      if (job.is_dead(rank)) continue;
      const Agreement& member = job.members[rank];
      if (first == nullptr) first = &member;
      ASSERT_TRUE(member.decision() && !leaves_out(member, rank)) << "seed " << seed;
      ASSERT_EQ(member.decision(), first->decision()) << "seed " << seed;
    }
  }
}

TEST(Agreement, MembersThatKeepEachOtherAgreeEvenAfterFalseSuspicion) {
  int splits = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Simulation job(seed, true);
    ASSERT_TRUE(job.run()) << "seed " << seed;
    for (int one = 0; one < std::ssize(job.members); ++one) {
      for (int other = 0; other < one; ++other) {
        const Agreement& a = job.members[one];
        const Agreement& b = job.members[other];
        if (job.is_dead(one) || job.is_dead(other) || !a.decision() || !b.decision()) continue;
        if (a.decision() == b.decision()) continue;
        ++splits;
        ASSERT_TRUE(leaves_out(a, other) || leaves_out(b, one)) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(splits, 0) << "the hard case never came up";
}

}  // namespace
}  // namespace minimpi::embed
