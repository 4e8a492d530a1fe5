// A rank starts its side of an operation, and stays outside the library until its peer is done.
#include <gtest/gtest.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <latch>
#include <mutex>
#include <utility>

#include "runtime/os/cpu.hpp"
#include "runtime/os/process_barrier.hpp"
#include "runtime/progress/presence.hpp"
#include "runtime/server.hpp"
#include "runtime/shared_memory.hpp"
#include "tests/runtime/patterns.hpp"
#include "tests/support/thread_job.hpp"

namespace minimpi::testing {
namespace {

class Help : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const bool no_cross_copy = GetParam() == std::string_view("shm_no_cross_copy");
    settings.set("transport", no_cross_copy ? "shm" : GetParam());
    settings.set("shm.cross_copy", no_cross_copy ? "false" : "true");
  }

  // Rank 0 runs `start` and computes. Rank 1 must get through `peer` all the same.
  using Step = std::function<void(const Communicator&)>;
  void run(const Step& start, const Step& peer, const Step& finish) const {
    std::latch started(1);
    std::latch finished(1);
    run_thread_job(2, settings, [&](Runtime& runtime) {
      const auto call = [&](const Step& step) {
        const std::lock_guard hold(runtime.lock());
        step(runtime.world());
      };
      if (runtime.world().rank() == 0) {
        call(start);
        started.count_down();
        finished.wait();
        call(finish);
      } else {
        started.wait();
        call(peer);
        finished.count_down();
      }
    });
  }

  void exchange(int count, std::size_t size, SendMode mode, bool sender_computes) const {
    const Buffer message = pattern(size, 1);
    std::vector<Buffer> got(count, Buffer(size));
    std::deque<Operation> sends(count);
    std::deque<Operation> receives(count);
    const auto post = [&](const Communicator& world) {
      const Rank other = 1 - world.rank();
      for (int i = 0; i < count; ++i) {
        if ((world.rank() == 0) == sender_computes) {
          world.post_send(sends[i], payload_of(message), other, i, mode);
        } else {
          world.post_recv(receives[i], payload_of(got[i]), other, i);
        }
      }
    };
    const auto wait = [&](const Communicator& world) {
      for (const Operation& each : (world.rank() == 0) == sender_computes ? sends : receives) {
        world.wait(each);
        EXPECT_EQ(each.fault, Fault::none);
      }
    };
    const auto post_and_wait = [&](const Communicator& world) {
      post(world);
      wait(world);
    };
    run(post, post_and_wait, wait);
    for (const Buffer& each : got) ASSERT_TRUE(same(each, message)) << size << " bytes";
  }

  Settings settings;
};

INSTANTIATE_TEST_SUITE_P(Each, Help, ::testing::Values("shm", "shm_no_cross_copy", "tcp"),
                         [](const auto& test) { return test.param; });

TEST_P(Help, MessagesOfAnySizeMoveWhileEitherSideComputes) {
  for (const bool sender_computes : {false, true}) {
    for (const std::size_t size : {8, 200'000, 8'000'000}) {
      exchange(1, size, SendMode::standard, sender_computes);
      exchange(1, size, SendMode::synchronous, sender_computes);
    }
  }
}

TEST_P(Help, SoDoMoreMessagesThanTheTransportHolds) {
  for (const bool sender_computes : {false, true}) {
    exchange(3000, 8, SendMode::standard, sender_computes);
    exchange(3000, 4000, SendMode::standard, sender_computes);
    exchange(60, 250'000, SendMode::standard, sender_computes);
  }
}

// Answers each request with its own body.
struct EchoServer final : Server {
  void on_request(Rank source, Tag tag, ConstBytes body) override {
    EXPECT_EQ(tag, served++);
    on_helper &= world->engine().helping();
    const Buffer& answer = answers.emplace_back(body.begin(), body.end());
    world->post_send(sends.emplace_back(), payload_of(answer), source, tag);
  }

  const Communicator* world = nullptr;
  Tag served = 0;
  bool on_helper = true;
  std::deque<Buffer> answers;
  std::deque<Operation> sends;
};

TEST_P(Help, RequestsAreServedInOrderWhileTheTargetComputes) {
  EchoServer server;
  const auto serve = [&](const Communicator& world) {
    server.world = &world;
    world.serve(&server);
  };
  const auto ask = [](const Communicator& world) {
    Tag tag = 0;
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{8}, std::size_t{5000}, kMaxRequest}) {
      const Buffer body = pattern(size, tag);
      Buffer answer(size);
      Operation send;
      Operation receive;
      world.post_recv(receive, payload_of(answer), 0, tag);
      world.post_send(send, payload_of(body), 0, tag++, SendMode::request);
      world.wait(receive);
      world.wait(send);
      EXPECT_TRUE(same(answer, body));
    }
  };
  run(serve, ask, [](const Communicator& world) { world.serve(nullptr); });
  EXPECT_EQ(server.served, 4);
  EXPECT_TRUE(server.on_helper);
}

TEST_P(Help, ABurstThatEndsSoonerThanExpectedStillArrives) {
  int value = 0;
  const auto receive = [&](const Communicator& world, int count) {
    for (Operation operation; count-- > 0; world.wait(operation)) {
      world.post_recv(operation, {}, 1 - world.rank(), 0);
    }
  };
  const auto send = [&](const Communicator& world, int count) {
    while (count-- > 0) value += world.try_send({}, 1 - world.rank(), 0) ? 1 : 0;
  };
  std::latch finished(1);
  run_thread_job(2, settings, [&](Runtime& runtime) {
    std::unique_lock hold(runtime.lock());
    const bool sender = runtime.world().rank() == 0;
    for (int round = 0; round < 20; ++round) {
      sender ? send(runtime.world(), 8) : receive(runtime.world(), 8);
      sender ? receive(runtime.world(), 1) : void(runtime.world().try_send({}, 0, 0));
    }
    sender ? send(runtime.world(), 4) : receive(runtime.world(), 4);
    hold.unlock();
    sender ? finished.wait() : finished.count_down();
  });
  EXPECT_EQ(value, 20 * 8 + 4);
}

long helper_context_switches() {
  long count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string word;
    if (!(status >> word >> word) || word != "minimpi-helper") continue;
    while (status >> word && word != "voluntary_ctxt_switches:") {
    }
    count += status >> word ? std::stol(word) : 0;
  }
  return count;
}

TEST(HelpOnDemand, ARankThatNobodyWaitsForIsLeftAlone) {
  constexpr int kRounds = 200;
  run_thread_job(2, {}, [](Runtime& runtime) {
    if (runtime.world().rank() != 0) return;
    const auto switches_after_rounds = [&] {
      for (int round = 0; round < kRounds; ++round) {
        Operation receive;
        std::unique_lock hold(runtime.lock());
        runtime.world().post_recv(receive, {}, kAnySource, 0);
        hold.unlock();
        std::this_thread::sleep_for(std::chrono::microseconds(300));
        hold.lock();
        runtime.world().withdraw(receive);
      }
      return helper_context_switches();
    };
    // A starting thread blocks any number of times. Once asleep, it must not wake at all.
    long before = 0;
    long after = switches_after_rounds();
    for (int tries = 0; tries < 50 && (after == 0 || after != before); ++tries) {
      before = std::exchange(after, switches_after_rounds());
    }
    EXPECT_GE(after, 1);
    EXPECT_EQ(after, before);
  });
}

TEST(HelpOnDemand, AHelperWhosePeerDoesNotReadSleeps) {
  Settings settings;
  settings.set("transport", "tcp");
  const Buffer message(4000);
  std::latch measured(1);
  run_thread_job(2, settings, [&](Runtime& runtime) {
    const Communicator& world = runtime.world();
    std::unique_lock hold(runtime.lock());
    Operation greeting;
    world.rank() == 0 ? world.post_recv(greeting, {}, 1, 1)
                      : world.post_send(greeting, {}, 0, 1, SendMode::synchronous);
    world.wait(greeting);
    if (world.rank() == 1) return measured.wait();
    while (world.try_send(payload_of(message), 1, 0)) {
    }
    hold.unlock();
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 10);
    measured.count_down();
  });
}

TEST(SharedHeap, ALongMessageFromItNeedsNothingOfItsSender) {
  Settings settings;
  settings.set("progress.help", "false");
  const Buffer message = pattern(20 << 20, 3);
  std::latch received(1);
  run_thread_job(2, settings, [&](Runtime& runtime) {
    const Communicator& world = runtime.world();
    Operation operation;
    if (world.rank() == 0) {
      const auto block = world.engine().job().shared_memory->allocate(message.size() + 100);
      const Payload payload{block->bytes().data() + 100, message.size()};
      copy(payload_of(message), payload);
      world.post_send(operation, payload, 1, 0);
      received.wait();
      world.wait(operation);
    } else {
      Buffer got(message.size());
      world.engine().wait_until([&] { return world.probe(0, 0) != nullptr; });
      world.post_recv(operation, payload_of(got), 0, 0);
      EXPECT_TRUE(operation.done());
      EXPECT_TRUE(same(got, message));
      received.count_down();
      world.wait(operation);
    }
  });
}

TEST(ProgressLock, KeepsThreadsApartAsItsBiasComesAndGoes) {
  Presence presence;
  os::register_process_barrier();
  ProgressLock lock(presence, [] {});
  long counter = 0;
  const auto add = [&] {
    const std::lock_guard outer(lock);
    const long before = counter;
    const std::lock_guard inner(lock);
    os::cpu_relax();
    counter = before + 1;
  };
  constexpr long kVisits = 300;
  std::atomic<long> home_adds = 0;
  std::atomic<bool> done = false;
  std::jthread visitor([&] {
    for (long visit = 0; visit < kVisits; ++visit) {
      // Long enough for the bias to come back.
      for (const long from = home_adds; home_adds < from + 1500;) std::this_thread::yield();
      add();
    }
    done = true;
  });
  for (; !done; ++home_adds) {
    add();
    if (home_adds % 2000 == 0) std::this_thread::yield();
  }
  EXPECT_EQ(counter, home_adds + kVisits);
}

}  // namespace
}  // namespace minimpi::testing
