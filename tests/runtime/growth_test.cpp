// What a rank can do with its neighbours must not depend on the size of its job.
#include <gtest/gtest.h>

#include <barrier>
#include <deque>
#include <latch>

#include "runtime/transport/tcp/burst_predictor.hpp"
#include "tests/runtime/patterns.hpp"
#include "tests/support/thread_job.hpp"

namespace minimpi::testing {
namespace {

TEST(Growth, SendsToSixNeighboursEndWithoutThemOnAHostOfAnySize) {
  const Buffer message = pattern(200'000, 1);
  for (const Rank size : {7, 17, 130}) {
    std::latch sent(1);
    run_thread_job(size, {}, [&](Runtime& runtime) {
      const Communicator& world = runtime.world();
      if (world.rank() == 0) {
        std::deque<Operation> sends;
        for (Rank to = 1; to <= 6; ++to) {
          world.post_send(sends.emplace_back(), payload_of(message), to, 0);
          EXPECT_TRUE(sends.back().done()) << size << " ranks";
        }
        sent.count_down();
        for (const Operation& send : sends) world.wait(send);
      } else if (world.rank() <= 6) {
        sent.wait();
        Buffer got(message.size());
        Operation receive;
        world.post_recv(receive, payload_of(got), 0, 0);
        world.wait(receive);
        EXPECT_TRUE(same(got, message));
      }
    });
  }
}

TEST(Growth, ReadersThatStopCannotKeepAMessageFromAnother) {
  constexpr Rank kSize = 40;
  const Buffer message = pattern(250'000, 2);
  std::latch received(1);
  run_thread_job(kSize, {}, [&](Runtime& runtime) {
    const Communicator& world = runtime.world();
    if (world.rank() == 0) {
      std::deque<Operation> sends;
      for (Rank to = 1; to < kSize; ++to) {
        world.post_send(sends.emplace_back(), payload_of(message), to, 0);
      }
      EXPECT_FALSE(sends.back().done());
      for (const Operation& send : sends) world.wait(send);
      return;
    }
    if (world.rank() != kSize - 1) received.wait();
    Buffer got(message.size());
    Operation receive;
    world.post_recv(receive, payload_of(got), 0, 0);
    world.wait(receive);
    EXPECT_TRUE(same(got, message));
    if (world.rank() == kSize - 1) received.count_down();
  });
}

TEST(Growth, AWriterThatWasIdleForLongIsHeardAgain) {
  constexpr Rank kSize = 6;
  std::barrier turn(kSize);
  Settings settings;
  settings.set("test.cpus", "6");  // so that polling does not yield
  run_thread_job(kSize, settings, [&](Runtime& runtime) {
    const Communicator& world = runtime.world();
    for (int round = 0; round < 8; ++round) {
      int value = round;
      if (world.rank() != 0) {
        EXPECT_TRUE(world.try_send({&value, sizeof value}, 0, 0));
      }
      for (Rank from = 1; world.rank() == 0 && from < kSize; ++from) {
        Operation receive;
        world.post_recv(receive, {&value, sizeof value}, from, 0);
        world.wait(receive);
        EXPECT_EQ(value, round);
      }
      // A sweep takes 13,000 polls here, so the rounds find writers at each stage of being dropped.
      for (int poll = 0; world.rank() == 0 && poll < round * 7000; ++poll) world.progress();
      turn.arrive_and_wait();
    }
  });
}

// For each send of these bursts, whether more were expected: '+' or '.'.
std::string predictions(tcp::BurstPredictor& predictor, std::initializer_list<int> bursts) {
  std::string text;
  for (const int length : bursts) {
    predictor.end_burst();
    for (int send = 0; send < length; ++send) text += predictor.count_send() ? '+' : '.';
    text += ' ';
  }
  return text;
}

TEST(BurstPredictor, LearnsALengthThatRepeatsAndTakesALongBurstForAStream) {
  tcp::BurstPredictor predictor;
  EXPECT_EQ(predictions(predictor, {1, 1, 1, 3, 3, 3, 3}), ". . . ... ... ++. ++. ");
  EXPECT_EQ(predictions(predictor, {5, 2, 4}), "++... .. .... ");
  EXPECT_EQ(predictions(predictor, {10}), ".......+++ ");
}

TEST(BurstPredictor, StopsGuessingWhileThatCostsMoreThanItSaves) {
  tcp::BurstPredictor predictor;
  for (int write = 0; write < 64; ++write) predictor.note_write_saved();
  for (int delay = 0; delay < 3; ++delay) predictor.note_delay();
  EXPECT_EQ(predictions(predictor, {2, 2, 2}), ".. .. +. ");
  predictor.note_delay();
  EXPECT_EQ(predictions(predictor, {2, 1000}), ".. " + std::string(1000, '.') + " ");
  EXPECT_TRUE(predictions(predictor, {100}).ends_with("+++ "));
}

}  // namespace
}  // namespace minimpi::testing
