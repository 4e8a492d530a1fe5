#include "launcher/output/line_merger.hpp"

#include <gtest/gtest.h>

#include <random>

#include "runtime/os/text.hpp"

namespace minimpi::launcher {
namespace {

class LineMergerTest : public testing::Test {
 protected:
  void pass(std::chrono::milliseconds time) { merger.poll(now += time); }

  std::string shown;
  LineMerger merger{[this](LineMerger::Writer, std::string_view text) { shown += text; }};
  LineMerger::Clock::time_point now;
};

TEST_F(LineMergerTest, OthersWaitForALineThatHasBegun) {
  merger.write(0, "", "name? ", now);
  EXPECT_EQ(merger.poll(now), now + LineMerger::kFragmentDelay);
  pass(LineMerger::kFragmentDelay);
  merger.write(1, "", "other\n", now);
  EXPECT_EQ(shown, "name? ");
  merger.write(0, "", "Ada\n", now);
  EXPECT_EQ(shown, "name? Ada\nother\n");
  EXPECT_FALSE(merger.poll(now));
}

TEST_F(LineMergerTest, ButNotForEver) {
  merger.write(0, "[0] ", "10%", now);
  pass(LineMerger::kFragmentDelay);
  merger.write(1, "[1] ", "a\nb\n", now);
  merger.write(0, "[0] ", " 20%", now);
  pass(LineMerger::kOpenLineWait);
  merger.write(0, "[0] ", " 30%\n", now);
  EXPECT_EQ(shown, "[0] 10% 20%\n[1] a\n[1] b\n[0]  30%\n");
}

TEST_F(LineMergerTest, TheTailOfAFullBufferWaitsForItsLine) {
  const std::string line = std::string(4093, 'x') + '\n';
  merger.write(0, "", line + "ha", now);
  pass(5 * LineMerger::kOpenLineWait);
  merger.write(1, "", "other\n", now);
  merger.write(0, "", "lf\n", now);
  EXPECT_EQ(shown, line + "other\nhalf\n");
}

TEST_F(LineMergerTest, HoldsOnlySoMuch) {
  const std::string piece(LineMerger::kMostHeld / 2 + 1, 'x');
  merger.write(0, "", piece, now);
  merger.write(0, "", piece, now);
  EXPECT_EQ(shown.size(), 2 * piece.size());
}

TEST_F(LineMergerTest, RandomPiecesNeverMixAndNothingIsLost) {
  std::mt19937 random(1);
  std::array<std::size_t, 4> written{};
  for (int step = 0; step < 20000; ++step) {
    const int writer = static_cast<int>(random() % written.size());
    const std::string text(1 + random() % 9, static_cast<char>('a' + writer));
    written[writer] += text.size();
    merger.write(writer, "", random() % 3 == 0 ? text + '\n' : text, now);
    pass(std::chrono::milliseconds(random() % 8 == 0 ? random() % 1500 : 0));
  }
  merger.flush();
  std::array<std::size_t, 4> seen{};
  for (const std::string_view line : split(shown, "\n")) {
    ASSERT_EQ(line.find_first_not_of(line.front()), line.npos) << line;
    seen[line.front() - 'a'] += line.size();
  }
  EXPECT_EQ(seen, written);
}

}  // namespace
}  // namespace minimpi::launcher
