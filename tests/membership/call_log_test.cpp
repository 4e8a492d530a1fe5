#include "membership/call_log.hpp"

#include <gtest/gtest.h>

#include <set>

#include "runtime/bootstrap/threads.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::membership {
namespace {

class CallLogs : public ::testing::Test {
 protected:
  const Runtime runtime{std::move(thread_bootstraps(1).front()), {}};
  CallLog ours{runtime.world()};
  CallLog theirs{runtime.world()};
};

TEST_F(CallLogs, TagsDifferFromTheFirstDisagreementOn) {
  EXPECT_EQ(ours.record(1, true).tag, theirs.record(1, true).tag);
  EXPECT_NE(ours.record(2, true).tag, theirs.record(3, true).tag);
  EXPECT_NE(ours.record(4, false).tag, theirs.record(4, false).tag);
  EXPECT_EQ(ours.fingerprint(0), theirs.fingerprint(0));
  EXPECT_NE(ours.fingerprint(2), theirs.fingerprint(2));
}

TEST_F(CallLogs, OverlappingCallsHaveTagsOfTheirOwn) {
  std::set<Tag> tags;
  for (std::uint64_t i = 0; i < CallLog::kDistinctTags; ++i) tags.insert(ours.record(7, false).tag);
  EXPECT_EQ(tags.size(), CallLog::kDistinctTags);
  EXPECT_LT(*tags.rbegin(), 0);
}

TEST_F(CallLogs, ForgetsWhatIsConfirmedOrLongPast) {
  constexpr std::uint64_t kCalls = 600'000;
  for (std::uint64_t i = 0; i < kCalls; ++i) ours.record(7, true);
  EXPECT_FALSE(ours.fingerprint(0));
  EXPECT_TRUE(ours.fingerprint(kCalls - 250'000));
  const std::optional<std::uint32_t> last = ours.fingerprint(kCalls - 1);
  for (std::uint64_t number = 0; number < kCalls - 1; ++number) ours.confirm(number);
  EXPECT_FALSE(ours.fingerprint(kCalls - 2));
  EXPECT_EQ(ours.fingerprint(kCalls - 1), last);
  EXPECT_TRUE(ours.mark_as_sent(kCalls - 1));
  EXPECT_FALSE(ours.mark_as_sent(kCalls - 1));
  ours.confirm(kCalls - 1);
  EXPECT_TRUE(ours.empty());
}

}  // namespace
}  // namespace minimpi::membership
