#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <minimpi/algorithm.hpp>

#include "fixture.hpp"

namespace minimpi::testing {
namespace {

class Failure : public OnEachTransport {
 protected:
  // One member is a process that does `last_words` and is killed. The others are threads.
  static void run_with_victim(Rank size, Rank victim, const std::function<void(Group&)>& last_words,
                              const std::function<void(Group&)>& body) {
    const ReservedPort port;
    const auto join_as = [&](Rank rank) {
      Options own = options();
      own.rendezvous = port.text();
      own.rank = rank;
      own.size = size;
      return join(own);
    };
    const pid_t child = ::fork();
    if (child == 0) {
      Group group = join_as(victim);
      // Else it could die while the others are still joining.
      for (Rank other = 1; other < size; ++other) group.recv_value<int>(kAnySource, kJoined);
      last_words(group);
      ::raise(SIGKILL);
    }
    on_threads(size, [&](Rank rank) {
      if (rank == victim) return;
      Group group = join_as(rank);
      group.send(0, victim, kJoined);
      body(group);
    });
    ::waitpid(child, nullptr, 0);
  }

  static constexpr Tag kJoined = 99;
};
INSTANTIATE_ON_EACH_TRANSPORT(Failure);

TEST_P(Failure, ADeathIsNamedAndTheSurvivorsGoOn) {
  for (const Rank victim : {0, 2}) {
    run_with_victim(
        4, victim, [](Group&) {},
        [&](Group& group) {
          const std::string words = "rank " + std::to_string(victim) + " died";
          std::vector<double> data(200'000);
          EXPECT_EQ(error_of([&] { group.allreduce(data, sum); }).rank(), victim);
          EXPECT_TRUE(fails(Fault::peer_died, words, [&] { group.barrier(); }));
          Request<> refused = group.ibarrier();
          EXPECT_EQ(refused.error(), Fault::peer_died);
          EXPECT_EQ(rank_of(refused.error()), victim);
          EXPECT_TRUE(fails(Fault::peer_died, words, [&] { group.recv(data, victim); }));

          group = group.shrink();
          EXPECT_EQ(members_of(group), (victim == 0 ? std::vector{1, 2, 3} : std::vector{0, 1, 3}));
          EXPECT_EQ(group.allgather(group.rank()), (std::vector{0, 1, 2}));
        });
  }
}

TEST_P(Failure, MessagesBetweenSurvivorsStillWork) {
  run_with_victim(
      3, 2, [](Group& group) { group.send(42, 0); },
      [](Group& group) {
        int number = 0;
        EXPECT_TRUE(fails(Fault::peer_died, "rank 2", [&] { group.recv(number, kAnySource, 1); }));
        if (group.rank() == 0) {
          group.recv_value<int>(1, 2);
          group.send(group.recv_value<int>(2), 1, 1);
        } else {
          group.send(0, 0, 2);
          EXPECT_EQ(group.recv_value<int>(kAnySource, 1), 42);
        }
      });
}

TEST_P(Failure, OnlyGroupsWithTheDeadMemberBreak) {
  run_with_victim(
      3, 0,
      [](Group& group) {
        const Group alone = group.split(0);
        group.recv_value<int>(1);
        group.recv_value<int>(2);
      },
      [](Group& group) {
        Group pair = group.split(1, -group.rank());
        group.send(0, 0);
        EXPECT_EQ(error_of([&] { group.barrier(); }).rank(), 0);
        EXPECT_EQ(pair.allgather(group.rank()), (std::vector{2, 1}));
      });
}

TEST_P(Failure, AMemberThatLeavesIsNamed) {
  run(4, [](Group& group) {
    if (group.rank() == 3) return;
    EXPECT_TRUE(fails(Fault::peer_left, "rank 3 has left", [&] { group.allreduce_value(1, sum); }));
    EXPECT_EQ(group.shrink().size(), 3);
  });
}

TEST_P(Failure, TheLastMemberDoesNotWaitForAnySource) {
  run(3, [](Group& group) {
    if (group.rank() != 0) return;
    EXPECT_TRUE(fails(Fault::peer_left, "has left", [&] { group.recv_value<int>(kAnySource); }));
  });
}

TEST_P(Failure, AnAbsentMemberIsNamedByTheDeadlineAndThenExpelled) {
  std::latch gone_on(3);
  std::latch expelled(1);
  run(4, [&](Group& group) {
    if (group.rank() == 2) {
      gone_on.wait();
      EXPECT_TRUE(fails(Fault::expelled, "without this", [&] { group = group.shrink(); }));
      return expelled.count_down();
    }
    // Only one has a deadline, and it does not even wait for rank 2 itself.
    const Limit limit = group.rank() == 1 ? Limit(1s) : Limit();
    const Error error = error_of([&] { group.allreduce_value(1, sum, limit); });
    EXPECT_STREQ(error.what(), "rank 2 did not answer by the deadline");
    group = group.shrink(1s);
    EXPECT_EQ(group.allreduce_value(1, sum), 3);
    gone_on.count_down();
    expelled.wait();
  });
}

TEST(Deadline, AMemberThatWaitsElsewhereIsNamedToo) {
  run_threads(3, [](Group& group) {
    if (group.rank() == 2) {
      EXPECT_EQ(error_of([&] { group.recv_value<int>(0); }).rank(), 2);
    } else {
      EXPECT_EQ(error_of([&] { group.barrier(1s); }).rank(), 2);
      group.revoke();
    }
  });
}

TEST_P(Failure, AMessageThatTimesOutIsNeverTouchedAgain) {
  Options impatient = options();
  impatient.timeout = 10ms;
  std::vector<Group> groups = join_threads(2, impatient);
  std::vector<int> buffer(1'000'000, 1);
  EXPECT_TRUE(fails(Fault::deadline, "rank 1 did not", [&] { groups[0].recv(buffer, 1); }));
  EXPECT_TRUE(fails(Fault::deadline, "rank 1 did not", [&] { groups[0].send(buffer, 1); }));
  Request<Status> late = groups[0].irecv(buffer, kAnySource);
  while (!late.test()) std::this_thread::yield();
  EXPECT_EQ(late.error(), std::errc::timed_out);

  on_threads(2, [&](Rank rank) {
    groups[rank].barrier(1min);
    int number = 0;
    groups[rank].exchange(7, 1 - rank, number, 1 - rank, 0, 1min);
    EXPECT_EQ(number, 7);
  });
  EXPECT_EQ(buffer[0], 1);
}

TEST_P(Failure, AStopRequestWakesASleeper) {
  std::vector<Group> groups = join_threads(2, options());
  {
    const std::jthread waiter([&](const std::stop_token& stop) {
      int number = 0;
      EXPECT_TRUE(fails(Fault::cancelled, "cancel", [&] { groups[0].recv(number, 1, 0, stop); }));
    });
    std::this_thread::sleep_for(10ms);
  }
  {
    const std::jthread waiter([&](const std::stop_token& stop) {
      EXPECT_TRUE(fails(Fault::cancelled, "cancel", [&] { groups[0].barrier({1h, stop}); }));
    });
    std::this_thread::sleep_for(10ms);
  }
  // The barrier may have done its part before it was cancelled, but no collective after it does.
  EXPECT_TRUE(fails(Fault::withdrawn, "rank 0 gave up", [&] {
    groups[1].barrier();
    groups[1].barrier();
  }));
}

TEST_P(Failure, DestroyingARequestOrItsGroupCancelsIt) {
  std::vector<Group> groups = join_threads(2, options());
  int first = 0;
  int second = 0;
  static_cast<void>(groups[0].irecv(first, 1));
  Request<Status> kept = groups[0].irecv(second, 1);
  groups[1].send(5, 0);
  kept.wait();
  EXPECT_EQ(std::pair(first, second), std::pair(0, 5));
  Request<> orphan = groups[0].ibarrier();
  groups[0] = {};
  EXPECT_EQ(orphan.error(), Fault::cancelled);
}

TEST_P(Failure, OldTrafficNeverReachesTheNewGroup) {
  std::latch sent(2);
  run(2, [&](Group& group) {
    const Rank other = 1 - group.rank();
    group.send(1, other);
    sent.arrive_and_wait();
    Group next = group.shrink();
    EXPECT_TRUE(fails(Fault::revoked, "has revoked", [&] { group.recv_value<int>(other); }));
    EXPECT_TRUE(fails(Fault::invalid_argument, "shrunk before", [&] { next = group.shrink(); }));
    next.send(2, other);
    EXPECT_EQ(next.recv_value<int>(kAnySource, kAnyTag), 2);
  });
}

TEST_P(Failure, AShrinkFetchesMembersOutOfSubgroups) {
  std::latch made(4);
  run(4, [&](Group& group) {
    {
      Cartesian row = Cartesian(group, {{2}, {2}}).slice({false, true});
      made.arrive_and_wait();
      if (group.rank() != 0) {
        EXPECT_TRUE(fails(Fault::revoked, "revoked", [&] { row.recv_value<int>(1 - row.rank()); }));
      }
    }
    EXPECT_EQ(group.shrink().allreduce_value(1, sum), 4);
  });
}

TEST_P(Failure, NoticesNeedNoCredit) {
  Options stingy = options();
  stingy.settings.emplace_back("unexpected_limit", "0");
  run_threads(
      3,
      [](Group& group) {
        if (group.rank() == 0) group.revoke();
        EXPECT_TRUE(fails(Fault::revoked, "rank 0", [&] { group.recv_value<int>(kAnySource); }));
        EXPECT_EQ(group.shrink().size(), 3);
      },
      stingy);
}

TEST_P(Failure, AMemberThatCancelsItsShrinkHoldsNobodyUp) {
  std::vector<Group> groups = join_threads(2, options());
  Request<Group> abandoned = groups[0].ishrink();
  // Rank 1 decides on both, and only then does rank 0 change its mind.
  Group next = groups[1].shrink();
  ASSERT_EQ(next.size(), 2);
  abandoned.cancel();
  EXPECT_TRUE(fails(Fault::withdrawn, "rank 0 gave up", [&] { next.barrier(); }));
  EXPECT_EQ(members_of(next.shrink()), std::vector{1});
}

TEST(RecvValue, TheThreadThatLosesAMessageHearsOfARevocation) {
  std::vector<Group> groups = join_threads(2);
  Request<> finished = groups[0].start([](Context&) { return Task(); });
  const auto deadline = Limit::Clock::now() + 1min;
  std::atomic<int> revoked = 0;
  on_threads(3, [&](Rank index) {
    if (index != 0) {
      const Error error = error_of([&] { groups[0].recv_value<int>(1, 0, deadline); });
      revoked += error.fault() == Fault::revoked ? 1 : 0;
      return;
    }
    std::this_thread::sleep_for(20ms);
    // This holds the lock, so both receivers have a message in sight when the group is revoked.
    finished.when_done([&] {
      groups[1].send(7, 0);
      groups[0].revoke();
    });
  });
  EXPECT_GE(revoked, 1);
  EXPECT_LT(Limit::Clock::now(), deadline);
}

TEST(RecvValue, AWithdrawnMessageDoesNotSpoilTheNext) {
  std::vector<Group> groups = join_threads(2, {.settings = {{"transport", "tcp"}}});
  const std::vector<int> large(1'000'000);
  Request<> offer = groups[1].isend(large, 0);
  while (!groups[0].probe(1, 0)) std::this_thread::yield();
  offer.cancel();
  const std::jthread sender([&] {
    std::this_thread::sleep_for(20ms);
    groups[1].send(7, 0);
  });
  // The receive sees the offer, and reads of its withdrawal only as it ends this burst.
  for (int i = 0; i < 8; ++i) groups[0].send(i, 1);
  try {
    EXPECT_EQ(groups[0].recv_value<std::vector<int>>(1), std::vector{7});
  } catch (const Error& error) {
    EXPECT_EQ(error.fault(), Fault::withdrawn) << error.what();  // The burst was over already.
  }
}

TEST(Threads, TheFirstExceptionIsRethrownAndNobodyHangs) {
  const auto body = [](Group& group) {
    if (group.rank() == 1) throw std::range_error("first");
    group.barrier();
  };
  EXPECT_THROW(run_threads(3, body), std::range_error);
}

}  // namespace
}  // namespace minimpi::testing
