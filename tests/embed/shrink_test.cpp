// Shrinking past members that are alive but silent. A member that calls nothing is as if frozen.
#include <latch>

#include "fixture.hpp"

namespace minimpi::testing {
namespace {

class Shrink : public OnEachTransport {};
INSTANTIATE_ON_EACH_TRANSPORT(Shrink);

// Long enough for a member on a busy machine to answer.
constexpr std::chrono::milliseconds kPatience{500};

Group poll(Request<Group> request) {
  while (!request.test()) std::this_thread::yield();
  return request.wait();
}

TEST_P(Shrink, AThawedMemberThatPollsLearnsThatItIsOut) {
  std::vector<Group> groups = join_threads(4, options());
  std::vector<Group> next(3);
  std::latch ready(3);
  on_threads(3, [&](Rank index) {
    ready.arrive_and_wait();
    next[index] = groups[index + 1].shrink(kPatience);
  });
  EXPECT_TRUE(fails(Fault::expelled, "without this", [&] { poll(groups[0].ishrink(kPatience)); }));
  for (const Group& group : next) EXPECT_EQ(members_of(group), (std::vector{1, 2, 3}));
}

TEST_P(Shrink, HalfOfAGroupCannotGoOnButMayTryAgain) {
  std::vector<Group> groups = join_threads(4, options());
  on_threads(2, [&](Rank rank) {
    EXPECT_TRUE(fails(Fault::minority, "no majority", [&] { poll(groups[rank].ishrink(20ms)); }));
  });
  on_threads(4, [&](Rank rank) { EXPECT_EQ(groups[rank].shrink().allreduce_value(1, sum), 4); });
}

TEST_P(Shrink, MembersThatHaveLeftDoNotVote) {
  std::vector<Group> groups = join_threads(5, options());
  groups.resize(3);
  on_threads(2, [&](Rank rank) {
    EXPECT_EQ(members_of(groups[rank].shrink(kPatience)), (std::vector{0, 1}));
  });
}

TEST_P(Shrink, AMinorityGoesOnIfAllowed) {
  Options lenient = options();
  lenient.allow_minority = true;
  std::vector<Group> groups = join_threads(3, lenient);
  EXPECT_EQ(members_of(groups[2].shrink(20ms)), std::vector{2});
  EXPECT_TRUE(fails(Fault::expelled, "without this", [&] { poll(groups[0].ishrink()); }));
}

TEST_P(Shrink, ANonblockingOneAnswersWhileItsCallerComputes) {
  std::vector<Group> groups = join_threads(2, options());
  Request<Group> unattended = groups[0].ishrink();
  EXPECT_EQ(groups[1].shrink().size(), 2);
  EXPECT_EQ(unattended.wait().size(), 2);
}

TEST_P(Shrink, AMemberThatCancelsHoldsNobodyUp) {
  std::vector<Group> parents = join_threads(2, options());
  std::array groups{parents[0].duplicate(), parents[1].duplicate()};
  Request<Group> first = groups[1].ishrink();
  // Rank 1's notices are ahead of this message, so rank 0 will accept at once.
  parents[1].send(0, 0);
  parents[0].recv_value<int>(1);
  Group next;
  while_locked(parents[0], [&] {
    Request<Group> abandoned = groups[0].ishrink();
    next = first.wait();
    abandoned.cancel();
  });
  ASSERT_EQ(next.size(), 2);
  EXPECT_TRUE(fails(Fault::withdrawn, "rank 0 gave up", [&] { next.barrier(); }));
  EXPECT_EQ(members_of(next.shrink()), std::vector{1});
}

// The loop of the manual.
template <class Load>
Load total_load(Group& group, const Load& load) {
  for (int tries_left = 3;;) {
    try {
      return group.allreduce_value(load, minimpi::sum, 5s);
    } catch (const minimpi::Error&) {
      const int size = group.size();
      group = group.shrink(5s);
      if (group.size() == size && --tries_left == 0) throw;
    }
  }
}

TEST_P(Shrink, TheRetryLoopOutlivesALossAndEndsOnALastingError) {
  std::latch summed(3);
  std::latch ended(3);
  run(4, [&](Group& group) {
    if (group.rank() == 3) return;
    EXPECT_EQ(total_load(group, 1), 3);
    summed.arrive_and_wait();
    const std::vector<int> unequal(1 + group.rank());
    EXPECT_TRUE(fails(Fault::mismatch, "disagree", [&] { total_load(group, unequal); }));
    ended.arrive_and_wait();
  });
}

}  // namespace
}  // namespace minimpi::testing
