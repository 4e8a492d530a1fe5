#include "launcher/diagnosis/deadlock_detector.hpp"

#include <gtest/gtest.h>

namespace minimpi::launcher {
namespace {

using Finding = DeadlockDetector::Finding;

// Rank 0 has written 100 bytes to rank 1, which has read `read` of them.
Finding play_round(DeadlockDetector& detector, std::uint64_t epoch, std::uint64_t read = 100) {
  EXPECT_EQ(detector.on_snapshot(0, {detector.round(), 1, {{1, 100, 0}}}), Finding::none);
  const Finding finding = detector.on_snapshot(1, {detector.round(), epoch, {{0, 0, read}}});
  if (finding != Finding::none) detector.start_round();
  return finding;
}

TEST(DeadlockDetector, NeedsTwoIdenticalRounds) {
  DeadlockDetector detector(2);
  EXPECT_EQ(play_round(detector, 1), Finding::ask_again);
  EXPECT_EQ(play_round(detector, 3), Finding::ask_again);
  EXPECT_EQ(play_round(detector, 3), Finding::deadlock);
}

TEST(DeadlockDetector, WaitsForBytesInFlight) {
  DeadlockDetector detector(2);
  for (int round = 0; round < 3; ++round)
    EXPECT_EQ(play_round(detector, 1, 76), Finding::ask_again);
}

TEST(DeadlockDetector, IgnoresStaleAndRepeatedAnswers) {
  DeadlockDetector detector(2);
  play_round(detector, 1);
  EXPECT_EQ(detector.on_snapshot(1, {detector.round() - 1, 1, {}}), Finding::none);
  EXPECT_EQ(detector.on_snapshot(0, {detector.round(), 1, {}}), Finding::none);
  EXPECT_EQ(detector.on_snapshot(0, {detector.round(), 1, {}}), Finding::none);
}

TEST(DeadlockDetector, StartsAfreshWhenARankFinishes) {
  DeadlockDetector detector(3);
  EXPECT_EQ(play_round(detector, 1), Finding::none);
  EXPECT_EQ(detector.set_finished(2, true), Finding::ask_again);
  detector.start_round();
  EXPECT_EQ(play_round(detector, 1), Finding::ask_again);
  EXPECT_EQ(play_round(detector, 1), Finding::deadlock);
}

// Ranks 0 and 1 answer, and rank 2 never does.
Finding review_round(DeadlockDetector& detector, std::vector<Rank> needs_of_1,
                     std::uint64_t epoch = 1, std::uint64_t read = 100) {
  detector.on_snapshot(0, {detector.round(), 1, {{1, 100, 0}, {2, 50, 0}}, {1}});
  detector.on_snapshot(1, {detector.round(), epoch, {{0, 0, read}}, std::move(needs_of_1)});
  const Finding finding = detector.review();
  if (finding == Finding::ask_again) detector.start_round();
  return finding;
}

TEST(DeadlockDetector, FindsRanksThatNeedOnlyEachOther) {
  DeadlockDetector detector(3);
  EXPECT_EQ(review_round(detector, {0}), Finding::ask_again);
  EXPECT_EQ(review_round(detector, {0}, 3), Finding::ask_again);
  EXPECT_EQ(review_round(detector, {0}, 3), Finding::deadlock);
  EXPECT_EQ(detector.deadlocked(), (std::vector<Rank>{0, 1}));
}

TEST(DeadlockDetector, SparesRanksThatAnotherMayRelease) {
  DeadlockDetector detector(3);
  EXPECT_EQ(review_round(detector, {0, 2}), Finding::none);
  EXPECT_EQ(review_round(detector, {}), Finding::none);
  EXPECT_EQ(review_round(detector, {0, 7}), Finding::none);  // a peer of another job
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(review_round(detector, {0}, 1, 76), Finding::ask_again);
  }
}

// Two rounds of a job of one rank, which has written and read so much over its tie to another job.
std::optional<Standstill> standstill_of(diagnosis::Ties ties, std::uint64_t written,
                                        std::uint64_t read) {
  DeadlockDetector detector(1);
  for (int round = 0; round < 2; ++round) {
    EXPECT_FALSE(detector.standstill());
    detector.start_round();
    EXPECT_EQ(detector.on_snapshot(0, {detector.round(), 1, {{1, written, read}}, {1}, ties}),
              Finding::ask_again);
  }
  return detector.standstill();
}

TEST(DeadlockDetector, LeavesAJobWithTiesToItsFamily) {
  using enum diagnosis::Ties;
  EXPECT_FALSE(standstill_of(outside_family, 0, 0));
  const Standstill parent = standstill_of(within_family, 100, 40).value();
  EXPECT_TRUE(parent.spans_jobs);
  EXPECT_EQ(parent.in_flight + standstill_of(within_family, 40, 100).value().in_flight, 0U);
  EXPECT_NE(parent.in_flight + standstill_of(within_family, 40, 76).value().in_flight, 0U);
}

}  // namespace
}  // namespace minimpi::launcher
