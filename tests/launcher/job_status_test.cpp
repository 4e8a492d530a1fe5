#include "launcher/job/job_status.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <functional>

namespace minimpi::launcher {
namespace {

JobStatus running_job() {
  JobStatus status({"rank 0", "rank 1", "rank 2"});
  for (const Rank rank : {0, 1, 2}) status.add_card(rank, "card");
  return status;
}

std::string summary(const JobStatus& status) {
  const std::optional<Failure> failure = status.verdict();
  return failure ? std::to_string(failure->exit_code) + " " + failure->description : "fine";
}

TEST(JobStatus, DealsCardsOnceAllAreIn) {
  JobStatus status({"rank 0", "rank 1"});
  for (const std::string round : {"x", "y"}) {
    EXPECT_FALSE(status.add_card(1, round + "1"));
    EXPECT_EQ(status.add_card(0, round + "0"), (std::vector{round + "0", round + "1"}));
  }
}

TEST(JobStatus, BlamesTheDeadRankInWhateverOrderNewsArrives) {
  const std::function<void(JobStatus&)> news[] = {
      [](JobStatus& status) { status.disconnected(2); },
      [](JobStatus& status) { status.exited(2, SIGSEGV); },
      [](JobStatus& status) {
        status.lost_peer(0, 2);
        status.aborted(0, 58, "MPI_Recv: rank 2 died");
        status.exited(0, W_EXITCODE(58, 0));
      },
      [](JobStatus& status) { status.close(); },
  };
  std::array<int, 4> order = {0, 1, 2, 3};
  do {
    if (order[0] == 3) continue;  // a job is not ended before there is news
    JobStatus status = running_job();
    for (const int item : order) news[item](status);
    EXPECT_TRUE(summary(status).starts_with("139 rank 2 was killed by SIGSEGV")) << summary(status);
  } while (std::ranges::next_permutation(order).found);
}

TEST(JobStatus, NamesTheCallThatWaited) {
  JobStatus status = running_job();
  status.lost_peer(1, 0);
  status.aborted(1, 58, "MPI_Recv: rank 0 died");
  EXPECT_EQ(summary(status), "1 contact with rank 0 was lost (then rank 1: MPI_Recv: rank 0 died)");
  status.exited(0, 0);
  EXPECT_EQ(summary(status), "1 rank 0 exited without calling MPI_Finalize");
}

TEST(JobStatus, ALostHostGivesItsCodeInWhateverOrderNewsArrives) {
  const std::function<void(JobStatus&)> news[] = {
      [](JobStatus& status) {
        status.lost_peer(0, 1);
        status.aborted(0, 58, "rank 1 died");
      },
      [](JobStatus& status) {
        status.lost_peer(1, 2);
        status.aborted(1, 58, "rank 2 died");
      },
      [](JobStatus& status) { status.close(); },
      [](JobStatus& status) {
        status.lost_host({1, "lost host c"});
      },
  };
  std::array<int, 4> order = {0, 1, 2, 3};
  do {
    JobStatus status = running_job();
    for (const int item : order) {
      news[item](status);
      if (status.failed()) {
        EXPECT_TRUE(summary(status).starts_with("1 ")) << summary(status);
      }
    }
    EXPECT_EQ(summary(status), "1 lost host c");
  } while (std::ranges::next_permutation(order).found);
}

TEST(JobStatus, AFailureAfterFinalizingEndsTheJobOnlyIfOthersWaitForTheRank) {
  JobStatus status = running_job();
  for (const Rank rank : {0, 1, 2}) status.finished(rank);
  status.exited(1, W_EXITCODE(3, 0));
  status.exited(2, SIGSEGV);
  EXPECT_FALSE(status.must_end());
  EXPECT_EQ(summary(status), "3 rank 1 exited with code 3");
  status.add_card(0, "card");
  EXPECT_TRUE(status.must_end());
  EXPECT_EQ(summary(status), "3 rank 1 exited with code 3");
}

TEST(JobStatus, APeerThatFinalizedIsNoExcuse) {
  JobStatus status = running_job();
  status.lost_peer(2, 0);
  status.exited(2, W_EXITCODE(58, 0));
  status.lost_peer(0, 1);
  status.aborted(0, 16, "rank 1 is gone");
  status.finished(1);
  EXPECT_EQ(summary(status), "16 rank 0: rank 1 is gone");
}

TEST(JobStatus, IgnoresWhatEndingTheJobCauses) {
  JobStatus status = running_job();
  status.disconnected(1);
  status.close();
  status.exited(0, W_EXITCODE(143, 0));
  status.record({130, "ended by SIGINT"});
  EXPECT_EQ(summary(status), "1 rank 1 ended without calling MPI_Finalize");
}

TEST(JobStatus, OnlyAnAwaitedRankMustJoin) {
  JobStatus status({"rank 0", "rank 1"});
  status.exited(0, 0);
  EXPECT_EQ(summary(status), "fine");
  status.add_card(1, "card");
  EXPECT_EQ(summary(status), "1 rank 0 exited without calling MPI_Init, where rank 1 waits for it");
}

TEST(JobStatus, SparesARankThatOnlySawAnotherJobDie) {
  JobStatus status = running_job();
  status.lost_peer_of_other_job(0);
  status.aborted(0, 58, "its parent died");
  EXPECT_TRUE(status.verdict().value_or(Failure{0, ""}).follows_a_death);
  status.aborted(1, 7, "gives up");
  EXPECT_EQ(summary(status), "7 rank 1: gives up");
}

TEST(JobStatus, BlamesADeathThatASpawnedJobSawFirst) {
  JobStatus status({"rank 0"});
  status.record({58, "spawned job 1: rank 0: its parent died", /*follows_a_death=*/true});
  status.close();
  status.exited(0, SIGKILL);
  EXPECT_EQ(summary(status), "137 rank 0 was killed by SIGKILL");
}

}  // namespace
}  // namespace minimpi::launcher
