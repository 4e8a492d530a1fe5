#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <future>
#include <latch>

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

TEST_P(Failure, AForkedChildDoesNotKeepItsParentAlive) {
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);
  const auto fork_a_lasting_child = [&](Group&) {
    if (::fork() != 0) return;
    ::close(pipe[1]);
    char byte = 0;
    ::_exit(static_cast<int>(::read(pipe[0], &byte, 1)));
  };
  run_with_victim(2, 1, fork_a_lasting_child, [](Group& group) {
    EXPECT_TRUE(fails(Fault::peer_died, "rank 1", [&] { group.barrier(1min); }));
    EXPECT_EQ(group.shrink().size(), 1);
  });
  for (const int end : pipe) ::close(end);
}

TEST_P(Failure, AForkedChildLeavesALivingParentsGroupAlone) {
  std::vector<Group> groups = join_threads(2, options());
  const ReservedPort hosts_own;
  const pid_t child = ::fork();
  if (child == 0) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    ::getsockname(hosts_own.socket(), reinterpret_cast<sockaddr*>(&address), &size);
    ::_exit(address.sin_family == AF_INET ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0) << "the child lost a socket that is not the library's";
  on_threads(2, [&](Rank rank) { EXPECT_EQ(groups[rank].allreduce_value(1, sum), 2); });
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

TEST_P(Failure, KeptRequestsDoNotKeepAMemberFromLeaving) {
  int sent = 0;
  int never_sent = 0;
  Request<Status> received;
  Request<Status> cancelled;
  Request<> barrier;
  Request<std::uint32_t> agreed;
  Request<Group> regrouped;
  Request<Group> shrunk;
  run(2, [&](Group& group) {
    if (group.rank() == 1) {
      group.send(7, 0, 3);
      group.ibarrier().wait();
      group.agree(3);
      group = group.regroup();
      group.recv_value<int>(0, 4);
      group = group.shrink();
      EXPECT_TRUE(fails(Fault::peer_left, "has left", [&] { group.recv_value<int>(0); }));
      return;
    }
    received = group.irecv(sent, 1, 3);
    received.wait();
    barrier = group.ibarrier();
    barrier.wait();
    agreed = group.iagree(6);
    agreed.AnyRequest::wait();
    regrouped = group.iregroup();
    group = regrouped.wait();
    group.send(8, 1, 4);  // A shrink revokes, so the regroup must have ended on both.
    EXPECT_NE(error_of([&] { group.recv_value<int>(1, 4); }).fault(), Fault::none);
    shrunk = group.ishrink();
    group = shrunk.wait();
    cancelled = group.irecv(never_sent, 1);
  });
  EXPECT_EQ(received.wait().tag, 3);
  EXPECT_TRUE(barrier.test());
  EXPECT_EQ(agreed.wait(), 2U);
  EXPECT_EQ(error_of([&] { cancelled.wait(); }).fault(), Fault::cancelled);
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
  start_sleeper([&](const std::stop_token& stop) {
    int number = 0;
    EXPECT_TRUE(fails(Fault::cancelled, "cancel", [&] { groups[0].recv(number, 1, 0, stop); }));
  });
  start_sleeper([&](const std::stop_token& stop) {
    EXPECT_TRUE(fails(Fault::cancelled, "cancel", [&] { groups[0].barrier({1h, stop}); }));
  });
  // The notice of the cancellation is ahead of this message.
  groups[0].send(0, 1);
  while (!groups[1].probe(0)) std::this_thread::yield();
  EXPECT_TRUE(fails(Fault::withdrawn, "rank 0 gave up", [&] { groups[1].barrier(); }));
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

TEST(RecvValue, TheThreadThatLosesAMessageHearsOfARevocation) {
  std::vector<Group> groups = join_threads(2);
  std::array<std::string, 2> outcomes;
  const auto receiver = [&](int index) {
    return start_sleeper([&, index](const std::stop_token&) {
      const auto receive = [&] { EXPECT_EQ(groups[0].recv_value<int>(1), 7); };
      outcomes[index] = error_of(receive).what();
    });
  };
  {
    const std::jthread first = receiver(0);
    const std::jthread second = receiver(1);
    // Both have the message in sight when the group is revoked.
    while_locked(groups[0], [&] {
      groups[1].send(7, 0);
      groups[0].revoke();
    });
  }
  std::ranges::sort(outcomes);
  EXPECT_EQ(outcomes[0], "nothing was thrown");
  EXPECT_EQ(outcomes[1], "rank 0 has revoked the group");
}

TEST_P(Failure, AWithdrawnMessageDoesNotSpoilTheNext) {
  std::vector<Group> groups = join_threads(2, options());
  std::vector<int> large(1'000'000);
  std::vector<int> room(large.size());
  for (const bool matched : {false, true}) {
    Request<Status> receive;
    while_locked(groups[1], [&] {
      Request<> send = groups[1].isend(large, 0);
      while (!groups[0].probe(1, 0)) std::this_thread::yield();
      if (matched) receive = groups[0].irecv(room, 1);
      send.cancel();
    });
    groups[1].send(7, 0);
    groups[1].send(0, 0, 1);
    groups[0].recv_value<int>(1, 1);
    EXPECT_EQ(error_of([&] { receive.wait(); }).fault(), matched ? Fault::withdrawn : Fault::none);
    EXPECT_EQ(groups[0].recv_value<std::vector<int>>(1), std::vector{7});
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
