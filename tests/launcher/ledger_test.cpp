#include "launcher/ledger.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <functional>

namespace minimpi::launcher {
namespace {

Ledger running_job() {
  Ledger ledger({"rank 0", "rank 1", "rank 2"});
  for (const Rank rank : {0, 1, 2}) ledger.lay_card(rank, "card");
  return ledger;
}

std::string summary(const Ledger& ledger) {
  const std::optional<Failure> failure = ledger.verdict();
  return failure ? std::to_string(failure->exit_code) + " " + failure->description : "fine";
}

TEST(Ledger, DealsCardsOnceAllAreIn) {
  Ledger ledger({"rank 0", "rank 1"});
  for (const std::string round : {"x", "y"}) {
    EXPECT_FALSE(ledger.lay_card(1, round + "1"));
    EXPECT_EQ(ledger.lay_card(0, round + "0"), (std::vector{round + "0", round + "1"}));
  }
}

TEST(Ledger, BlamesTheDeadRankInWhateverOrderNewsArrives) {
  const std::function<void(Ledger&)> news[] = {
      [](Ledger& ledger) { ledger.disconnected(2); },
      [](Ledger& ledger) { ledger.exited(2, SIGSEGV); },
      [](Ledger& ledger) {
        ledger.saw_death(0, 2);
        ledger.aborted(0, 58, "MPI_Recv: rank 2 died");
        ledger.exited(0, W_EXITCODE(58, 0));
      },
      [](Ledger& ledger) { ledger.close(); },
  };
  std::array<int, 4> order = {0, 1, 2, 3};
  do {
    if (order[0] == 3) continue;  // a job is not ended before there is news
    Ledger ledger = running_job();
    for (const int item : order) news[item](ledger);
    EXPECT_TRUE(summary(ledger).starts_with("139 rank 2 was killed by SIGSEGV")) << summary(ledger);
  } while (std::ranges::next_permutation(order).found);
}

TEST(Ledger, NamesTheCallThatWaited) {
  Ledger ledger = running_job();
  ledger.saw_death(1, 0);
  ledger.aborted(1, 58, "MPI_Recv: rank 0 died");
  EXPECT_EQ(summary(ledger), "1 contact with rank 0 was lost (then rank 1: MPI_Recv: rank 0 died)");
  ledger.exited(0, 0);
  EXPECT_EQ(summary(ledger),
            "1 rank 0 exited without calling MPI_Finalize (then rank 1: MPI_Recv: rank 0 died)");
}

TEST(Ledger, ALostHostGivesItsCodeInWhateverOrderNewsArrives) {
  const std::function<void(Ledger&)> news[] = {
      [](Ledger& ledger) {
        ledger.saw_death(0, 1);
        ledger.aborted(0, 58, "rank 1 died");
      },
      [](Ledger& ledger) {
        ledger.saw_death(1, 2);
        ledger.aborted(1, 58, "rank 2 died");
      },
      [](Ledger& ledger) { ledger.close(); },
      [](Ledger& ledger) {
        ledger.lost_host({1, "lost host c"});
      },
  };
  std::array<int, 4> order = {0, 1, 2, 3};
  do {
    Ledger ledger = running_job();
    for (const int item : order) {
      news[item](ledger);
      if (ledger.failed()) {
        EXPECT_TRUE(summary(ledger).starts_with("1 ")) << summary(ledger);
      }
    }
    EXPECT_EQ(summary(ledger), "1 lost host c");
  } while (std::ranges::next_permutation(order).found);
}

TEST(Ledger, AFailureAfterFinalizingEndsTheJobOnlyIfOthersWaitForTheRank) {
  Ledger ledger = running_job();
  for (const Rank rank : {0, 1, 2}) ledger.finished(rank);
  ledger.exited(1, W_EXITCODE(3, 0));
  ledger.exited(2, SIGSEGV);
  EXPECT_FALSE(ledger.must_end());
  EXPECT_EQ(summary(ledger), "3 rank 1 exited with code 3");
  ledger.lay_card(0, "card");
  EXPECT_TRUE(ledger.must_end());
  EXPECT_EQ(summary(ledger), "3 rank 1 exited with code 3");
}

TEST(Ledger, APeerThatFinalizedIsNoExcuse) {
  Ledger ledger = running_job();
  ledger.saw_death(2, 0);
  ledger.exited(2, W_EXITCODE(58, 0));
  ledger.saw_death(0, 1);
  ledger.aborted(0, 16, "rank 1 is gone");
  ledger.finished(1);
  EXPECT_EQ(summary(ledger), "16 rank 0: rank 1 is gone (then rank 2 exited with code 58)");
}

TEST(Ledger, IgnoresWhatEndingTheJobCauses) {
  Ledger ledger = running_job();
  ledger.disconnected(1);
  ledger.close();
  ledger.exited(0, W_EXITCODE(143, 0));
  ledger.exited(1, SIGTERM);
  ledger.record({130, "ended by SIGINT"});
  EXPECT_EQ(summary(ledger), "1 rank 1 ended without calling MPI_Finalize");
}

TEST(Ledger, OnlyAnAwaitedRankMustJoin) {
  Ledger ledger({"rank 0", "rank 1"});
  ledger.exited(0, 0);
  EXPECT_EQ(summary(ledger), "fine");
  ledger.lay_card(1, "card");
  EXPECT_EQ(summary(ledger), "1 rank 0 exited without calling MPI_Init, where rank 1 waits for it");
}

}  // namespace
}  // namespace minimpi::launcher
