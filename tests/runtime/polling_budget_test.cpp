#include "runtime/progress/polling_budget.hpp"

#include <gtest/gtest.h>

namespace minimpi {
namespace {

using namespace std::chrono_literals;

// Returns how long the rank polls in all, over waits of this length.
PollingBudget::Duration polling_in(PollingBudget& budget, int waits,
                                   PollingBudget::Duration length) {
  PollingBudget::Duration total{};
  for (int wait = 0; wait < waits; ++wait) {
    total += std::min(length, budget.allowance());
    budget.note_wait(length);
  }
  return total;
}

TEST(PollingBudget, AFixedOneIsAlwaysWhole) {
  PollingBudget budget(2ms, /*adaptive=*/false);
  EXPECT_EQ(polling_in(budget, 10, 5ms), 20ms);
}

TEST(PollingBudget, QuickAnswersEarnItAndLongWaitsUseItUp) {
  PollingBudget budget(2ms, /*adaptive=*/true);
  polling_in(budget, 100, 100us);
  EXPECT_EQ(budget.allowance(), 2ms);
  // Each of these would end within the longest time, and yet polling for them does not pay.
  EXPECT_EQ(polling_in(budget, 1000, 1ms), 2ms);
  EXPECT_EQ(budget.allowance(), 0ms);
}

}  // namespace
}  // namespace minimpi
