// Real runtimes, as threads, over each transport.
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <barrier>
#include <deque>
#include <filesystem>
#include <latch>
#include <mutex>
#include <random>

#include "runtime/support/copier.hpp"
#include "tests/runtime/patterns.hpp"
#include "tests/support/thread_job.hpp"

namespace minimpi::testing {
namespace {

void send_to(const Communicator& world, const Payload& payload, Rank to, Tag tag = 0) {
  if (world.try_send(payload, to, tag)) return;
  Operation send;
  world.post_send(send, payload, to, tag);
  world.wait(send);
  EXPECT_EQ(send.fault, Fault::none);
}

Fault recv_from(const Communicator& world, const Payload& payload, Rank from, Tag tag = 0) {
  Operation receive;
  world.post_recv(receive, payload, from, tag);
  world.wait(receive);
  return receive.fault;
}

class OverTransport : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (GetParam() == std::string_view("mixed")) return settings.set("test.hosts", "2");
    if (GetParam() == std::string_view("plain")) {
      settings.set("test.hosts", "2");
      for (const char* trick :
           {"shm.reply_buffers", "shm.prefetch", "shm.timed_copies", "tcp.batch_sends",
            "tcp.unpaced_on_one_machine", "progress.help", "wait.spread"}) {
        settings.set(trick, "false");
      }
      return;
    }
    settings.set("transport", GetParam());
  }

  Settings settings;
};

INSTANTIATE_TEST_SUITE_P(Each, OverTransport, ::testing::Values("shm", "tcp", "mixed", "plain"),
                         [](const auto& test) { return test.param; });

TEST_P(OverTransport, EverySizeAroundEachSwitchComesBackIntact) {
  run_thread_job(2, settings, [](Runtime& runtime) {
    const Communicator& world = runtime.world();
    for (const std::size_t limit :
         {1, 40, 64, 2048, 4096, 16384, 32768, 1 << 18, 1 << 20, 3 << 20}) {
      for (const std::size_t size : {limit - 1, limit, limit + 1}) {
        for (const bool laid_out : {false, true}) {
          const Buffer message = pattern(size, size);
          Buffer got(size);
          const CheckedLayout layout;
          const Payload inbox = laid_out ? Payload(got.data(), size, layout) : payload_of(got);
          if (world.rank() == 0) send_to(world, payload_of(message), 1);
          EXPECT_EQ(recv_from(world, inbox, 1 - world.rank()), Fault::none);
          if (world.rank() == 1) send_to(world, inbox, 0);
          EXPECT_TRUE(same(got, message)) << size << " bytes";
        }
      }
    }
  });
}

TEST_P(OverTransport, EveryRankFloodsEveryRankAndItself) {
  settings.set("unexpected_limit", "2M");
  run_thread_job(5, settings, [](Runtime& runtime) {
    const Communicator& world = runtime.world();
    constexpr int kRounds = 150;
    std::mt19937 sizes(3);
    std::deque<Operation> sends;
    std::vector<Buffer> messages;
    messages.reserve(kRounds);
    const CheckedLayout layout;
    for (int round = 0; round < kRounds; ++round) {
      const std::size_t size = sizes() % (std::size_t{1} << (sizes() % 19));
      const Buffer& message = messages.emplace_back(pattern(size, round + world.rank()));
      const Payload payload =
          round % 3 ? payload_of(message) : Payload(message.data(), size, layout);
      for (Rank to = 0; to < world.size(); ++to) {
        world.post_send(sends.emplace_back(), payload, to, round);
      }
    }
    std::vector<int> next(world.size());
    for (int count = 0; count < kRounds * world.size(); ++count) {
      Arrival* arrival = nullptr;
      world.engine().wait_until([&] { return (arrival = world.probe(kAnySource, kAnyTag)); });
      const Envelope envelope = arrival->envelope;
      EXPECT_EQ(envelope.tag, next[envelope.source]++);
      Buffer got(arrival->size);
      const CheckedLayout sink;
      Operation receive;
      world.claim(*arrival);
      world.post_recv(receive, count % 2 ? payload_of(got) : Payload(got.data(), got.size(), sink),
                      *arrival);
      world.wait(receive);
      EXPECT_TRUE(
          same(got, pattern(messages[envelope.tag].size(), envelope.tag + envelope.source)));
    }
    for (const Operation& send : sends) world.wait(send);
  });
}

TEST_P(OverTransport, ShortSendsArriveWhileTheSenderMakesNoCalls) {
  std::latch received(1);
  run_thread_job(2, settings, [&](Runtime& runtime) {
    for (int number = 0; number < 20; ++number) {
      int value = runtime.world().rank() == 0 ? number : -1;
      if (runtime.world().rank() == 0) {
        const std::lock_guard hold(runtime.lock());
        EXPECT_TRUE(runtime.world().try_send({&value, sizeof value}, 1, 0));
      } else {
        recv_from(runtime.world(), {&value, sizeof value}, 0);
        EXPECT_EQ(value, number);
      }
    }
    runtime.world().rank() == 0 ? received.wait() : received.count_down();
  });
}

TEST_P(OverTransport, RanksThatSleepAtEveryWaitKeepGoing) {
  settings.set("wait.spin_us", "0");
  run_thread_job(3, settings, [](Runtime& runtime) {
    const Communicator& world = runtime.world();
    const Rank next = (world.rank() + 1) % 3;
    std::mt19937 random(world.rank());
    int token = 0;
    for (int lap = 0; lap < 200; ++lap) {
      if (world.rank() != 0) recv_from(world, {&token, sizeof token}, kAnySource);
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 60));
      send_to(world, {&++token, sizeof token}, next);
      if (world.rank() == 0) recv_from(world, {&token, sizeof token}, kAnySource);
    }
    EXPECT_EQ(token, world.rank() == 0 ? 600 : 598 + world.rank());
  });
}

TEST_P(OverTransport, WhatARankSentArrivesAfterItHasLeft) {
  std::latch left(1);
  const Buffer message = pattern(1000, 4);
  auto bootstraps = thread_bootstraps(2);
  const std::jthread leaver([&] {
    {
      Runtime runtime(std::move(bootstraps[0]), settings);
      for (int count = 0; count < 20; ++count) send_to(runtime.world(), payload_of(message), 1);
      runtime.shut_down();
    }
    left.count_down();
  });
  Runtime runtime(std::move(bootstraps[1]), settings);
  left.wait();
  send_to(runtime.world(), payload_of(message), 0);
  Buffer got(message.size());
  for (int count = 0; count < 20; ++count) {
    ASSERT_EQ(recv_from(runtime.world(), payload_of(got), 0), Fault::none);
    EXPECT_TRUE(same(got, message));
  }
  EXPECT_EQ(recv_from(runtime.world(), payload_of(got), 0), Fault::peer_left);
  runtime.shut_down();
}

TEST_P(OverTransport, WaitingForARankThatLeftWithoutAWordFails) {
  run_thread_job(2, settings, [](Runtime& runtime) {
    if (runtime.world().rank() == 1) {
      EXPECT_EQ(recv_from(runtime.world(), {}, 0), Fault::peer_left);
    }
  });
}

TEST_P(OverTransport, ARankThatVanishesIsDead) {
  auto bootstraps = thread_bootstraps(2);
  const std::jthread victim([&] {
    const Runtime runtime(std::move(bootstraps[0]), settings);
    recv_from(runtime.world(), {}, 1);
  });
  Runtime runtime(std::move(bootstraps[1]), settings);
  send_to(runtime.world(), {}, 0);
  EXPECT_EQ(recv_from(runtime.world(), {}, 0), Fault::peer_died);
  EXPECT_EQ(runtime.world().engine().job().deaths, 1U);
  runtime.shut_down();
}

TEST_P(OverTransport, RanksWithUnreceivedSendsToEachOtherStillShutDown) {
  const Buffer message(2 << 20);
  std::array<Operation, 2> sends;
  run_thread_job(2, settings, [&](Runtime& runtime) {
    const Rank rank = runtime.world().rank();
    runtime.world().post_send(sends[rank], payload_of(message), 1 - rank, 0);
  });
  for (const Operation& send : sends) EXPECT_EQ(send.fault, Fault::peer_left);
}

TEST_P(OverTransport, ThreadsShareARuntime) {
  settings.set("wait.spin_us", "20");
  run_thread_job(2, settings, [](Runtime& runtime) {
    runtime.lock().enable();
    const Communicator& world = runtime.world();
    std::vector<std::jthread> threads;
    // Threads 0 and 1 talk to each other; 2 and 3 to their twins on the other rank.
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        const Rank peer = thread < 2 ? world.rank() : 1 - world.rank();
        for (int lap = 0; lap < 200; ++lap) {
          const std::lock_guard lock(runtime.lock());
          int got = -1;
          send_to(world, {&lap, sizeof lap}, peer, thread < 2 ? 1 - thread : thread);
          recv_from(world, {&got, sizeof got}, peer, thread);
          EXPECT_EQ(got, lap);
        }
      });
    }
  });
}

TEST_P(OverTransport, RuntimesLeaveNoDescriptorsOrThreadsBehind) {
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto job = [&] {
    run_thread_job(3, settings, [](Runtime& runtime) {
      const Communicator& world = runtime.world();
      send_to(world, {}, (world.rank() + 1) % 3);
      EXPECT_EQ(recv_from(world, {}, kAnySource), Fault::none);
    });
  };
  job();
  const auto descriptors = count("/proc/self/fd");
  const auto threads = count("/proc/self/task");
  for (int round = 0; round < 15; ++round) job();
  EXPECT_EQ(count("/proc/self/fd"), descriptors);
  EXPECT_LT(count("/proc/self/task"), threads + 7);  // the last job's may linger there a moment
}

TEST(Copier, EachMethodThatItTriesCopiesEveryByte) {
  Copier copier;
  const Buffer source = pattern(70'000, 1);
  const CheckedLayout layout;
  for (std::size_t round = 0; round < 300; ++round) {  // past the first trials of both kinds
    const std::size_t size = source.size() - round;
    const Payload from = round % 2 ? Payload(source.data(), size, layout) : payload_of(source);
    Buffer target(source.size() + 64);
    copier.copy(from, 0, std::span(target).subspan(round % 61, size));
    ASSERT_EQ(std::memcmp(&target[round % 61], source.data(), size), 0);
    ASSERT_EQ(target[round % 61 + size], std::byte{0});
  }
}

TEST(SharedMemoryTransport, ALongMessageIsFetchedFromASenderThatMakesNoCalls) {
  std::latch received(1);
  const Buffer message = pattern(5 << 20, 1);
  run_thread_job(2, {}, [&](Runtime& runtime) {
    if (runtime.world().rank() == 0) {
      Operation send;
      runtime.world().post_send(send, payload_of(message), 1, 0);
      received.wait();
      runtime.world().wait(send);
      EXPECT_EQ(send.fault, Fault::none);
    } else {
      Buffer got(message.size());
      EXPECT_EQ(recv_from(runtime.world(), payload_of(got), 0), Fault::none);
      EXPECT_TRUE(same(got, message));
      received.count_down();
    }
  });
}

TEST(SharedMemoryTransport, AWithdrawnSendIsNeverFetched) {
  std::latch accepted(1);
  std::latch reused(1);
  std::latch read(1);
  run_thread_job(2, {}, [&](Runtime& runtime) {
    const Communicator& world = runtime.world();
    Buffer buffer = pattern(8 << 20, 1);
    Operation operation;
    if (world.rank() == 0) {
      world.post_send(operation, payload_of(buffer), 1, 0);
      accepted.wait();
      for (int poll = 0; poll < 3; ++poll) world.progress();  // fills the channel
      world.withdraw(operation);
      reused.count_down();
      read.wait();
    } else {
      world.engine().wait_until([&] { return world.probe(0, 0) != nullptr; });
      world.post_recv(operation, payload_of(buffer), 0, 0);
      accepted.count_down();
      reused.wait();
      const auto deadline = Clock::now() + std::chrono::milliseconds(50);
      while (Clock::now() < deadline) world.engine().await_progress(deadline);
      read.count_down();
      world.wait(operation);
      EXPECT_EQ(operation.fault, Fault::withdrawn);
    }
  });
}

TEST(SharedMemoryTransport, AnEagerSendThatIsWithdrawnHalfwayStillArrivesWhole) {
  std::barrier turn(2);
  const Buffer storage = pattern((128 << 10) + 64, 3);
  // Whatever the copy's alignment is, some of these have another.
  for (const std::size_t offset : {0, 16, 32, 48}) {
    const Payload message = payload_of(storage).slice(offset, 128 << 10);
    run_thread_job(2, {}, [&](Runtime& runtime) {
      const Communicator& world = runtime.world();
      Operation send;
      Buffer got(message.size());
      if (world.rank() == 0) {
        while (world.try_send({}, 1, 1)) {
        }
      }
      // Each turn frees one slot, so the pieces are written one by one and none is read.
      for (int piece = 0; piece < 4; ++piece) {
        turn.arrive_and_wait();
        if (world.rank() == 1) world.progress();
        turn.arrive_and_wait();
        if (world.rank() == 0 && piece == 1) world.post_send(send, message, 1, 0);
        if (world.rank() == 0 && piece == 1) world.withdraw(send);
        if (world.rank() == 0) world.progress();
      }
      turn.arrive_and_wait();
      if (world.rank() == 0) return;
      EXPECT_EQ(recv_from(world, payload_of(got), 0), Fault::none);
      EXPECT_EQ(std::memcmp(got.data(), message.data(), got.size()), 0);
    });
  }
}

// As a container's policy would, for the calling thread.
void forbid_cross_process_reads() {
  std::array<sock_filter, 4> filter = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

TEST(SharedMemoryTransport, LongMessagesArriveWhenCrossProcessReadsAreForbiddenMidway) {
  const Buffer message = pattern(3 << 20, 2);
  std::barrier received(2);
  run_thread_job(2, {}, [&](Runtime& runtime) {
    for (int round = 0; round < 3; ++round) {
      if (round == 1) forbid_cross_process_reads();
      std::unique_lock hold(runtime.lock());
      if (runtime.world().rank() == 0) {
        Operation send;
        runtime.world().post_send(send, payload_of(message), 1, 0);
        hold.unlock();
        received.arrive_and_wait();  // outside the library, so the receiver tries to read
        hold.lock();
        runtime.world().wait(send);
      } else {
        Buffer got(message.size());
        EXPECT_EQ(recv_from(runtime.world(), payload_of(got), 0), Fault::none);
        EXPECT_TRUE(same(got, message));
        hold.unlock();
        received.arrive_and_wait();
      }
    }
  });
}

TEST(SharedMemoryTransport, AFetchThatRacesWithItsSenderNeverSeesTheNextMessage) {
  Settings settings;
  settings.set("wait.spin_us", "0");
  run_thread_job(2, settings, [&](Runtime& runtime) {
    std::mt19937 random(5);
    Buffer buffer(300000);
    for (int round = 0; round < 150; ++round) {
      const Buffer message = pattern(buffer.size(), round);
      if (runtime.world().rank() == 0) {
        copy(payload_of(message), payload_of(buffer));
        Operation send;
        runtime.world().post_send(send, payload_of(buffer), 1, 0);
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 100));
        runtime.world().wait(send);
        std::memset(buffer.data(), 0, buffer.size());
      } else {
        recv_from(runtime.world(), payload_of(buffer), 0);
        EXPECT_TRUE(same(buffer, message)) << "round " << round;
      }
    }
  });
}

TEST(PeerTable, HostsAreNumberedByTheirLowestRank) {
  Settings settings;
  settings.set("test.hosts", "3");
  run_thread_job(5, settings, [](Runtime& runtime) {
    const Communicator& world = runtime.world();
    for (Rank rank = 0; rank < 5; ++rank) EXPECT_EQ(world.host_of(rank), rank % 3);
    EXPECT_EQ(world.engine().job().shared_memory == nullptr, world.rank() == 2);
  });
}

TEST(PeerTable, RanksThatDisagreeOnASharedSettingAllFail) {
  auto bootstraps = thread_bootstraps(2);
  Settings odd;
  odd.set("check", "true");
  const std::jthread other([&] { EXPECT_THROW(Runtime(std::move(bootstraps[0]), odd), Error); });
  EXPECT_THROW(Runtime(std::move(bootstraps[1]), {}), Error);
}

}  // namespace
}  // namespace minimpi::testing
