#include <malloc.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <sys/time.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "fixture.hpp"

namespace minimpi::testing {
namespace {

std::ptrdiff_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

int shared_mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find("memfd:") != line.npos;
  return count;
}

// A thread that has been joined may be listed for a moment longer.
bool threads_come_down_to(std::ptrdiff_t count) {
  for (int tries = 0; tries < 10'000 && entries_in("/proc/self/task") > count; ++tries) {
    std::this_thread::sleep_for(1ms);
  }
  return entries_in("/proc/self/task") <= count;
}

void cycle(int times) {
  const ReservedPort port;
  on_threads(2, [&](Rank rank) {
    for (int i = 0; i < times; ++i) {
      Group group = join({.rendezvous = port.text(),
                          .rank = rank,
                          .size = 2,
                          .progress_thread = i % 4 < 2,
                          .settings = {{"transport", i % 2 == 0 ? "shm" : "tcp"}}});
      int one = 1;
      group.iallreduce(one, sum).wait();
      ASSERT_EQ(one, 2);
    }
  });
}

void check_cycles_leave_nothing(int times) {
  cycle(8);
  const std::ptrdiff_t descriptors = entries_in("/proc/self/fd");
  const std::ptrdiff_t threads = entries_in("/proc/self/task");
  const std::size_t heap = ::mallinfo2().uordblks;
  cycle(times);
  EXPECT_EQ(entries_in("/proc/self/fd"), descriptors);
  EXPECT_TRUE(threads_come_down_to(threads));
  EXPECT_EQ(shared_mappings(), 0);
  EXPECT_LT(::mallinfo2().uordblks, heap + 32'000);  // malloc's own arenas vary
}

TEST(Guest, CyclesLeaveNothingBehind) { check_cycles_leave_nothing(20); }
TEST(SlowGuest, AThousandCyclesLeaveNothingBehind) { check_cycles_leave_nothing(1000); }

// Signal dispositions and masks, the affinity and the environment.
std::string surroundings() {
  std::string text;
  for (int number = 1; number < SIGRTMIN; ++number) {
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    text += std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler)) + " ";
  }
  std::ifstream status("/proc/thread-self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("SigBlk") || line.starts_with("Cpus_allowed")) text += line;
  }
  for (char** entry = environ; *entry != nullptr; ++entry) text += *entry;
  return text;
}

std::atomic<int> ticks = 0;

// Returns once the other threads wait, and signals have come since.
void await_interruptions() {
  await_asleep();
  for (const int before = ticks; ticks < before + 3;) std::this_thread::yield();
}

TEST(Guest, ChangesAndPrintsNothingAndSurvivesSignals) {
  struct sigaction ticking {};
  struct sigaction before {};
  ticking.sa_handler = [](int) { ++ticks; };
  ::sigaction(SIGALRM, &ticking, &before);
  const itimerval every_millisecond{{0, 1000}, {0, 1000}};
  ::setitimer(ITIMER_REAL, &every_millisecond, nullptr);
  const std::string at_first = surroundings();
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();

  const ReservedPort port;
  const auto as = [&](Rank rank) {
    return Options{.rendezvous = port.text(),
                   .rank = rank,
                   .size = 2,
                   .progress_thread = true,
                   .settings = {{"transport", "tcp"}, {"log.level", "debug"}}};
  };
  std::vector<int> data(1'000'000);
  {
    // The main thread gets the signals, and waits at each step.
    const std::jthread other([&] {
      await_interruptions();
      Group group = join(as(0));
      await_interruptions();
      group.send(std::vector<int>(1'000'000, 4), 1);
    });
    Group group = join(as(1));
    group.recv(data, 0);
    EXPECT_TRUE(fails(Fault::peer_left, "rank 0", [&] { group.send(data, 0); }));
    EXPECT_EQ(surroundings(), at_first);
  }
  EXPECT_EQ(data.back(), 4);

  const itimerval never{};
  ::setitimer(ITIMER_REAL, &never, nullptr);
  ::sigaction(SIGALRM, &before, nullptr);
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");
}

TEST(Guest, IdleGroupsCostNoProcessorTime) {
  std::vector<Group> sharing = join_threads(2, {.progress_thread = true});
  std::vector<Group> apart =
      join_threads(2, {.progress_thread = true, .settings = {{"transport", "tcp"}}});
  on_threads(2, [&](Rank rank) {
    sharing[rank].ibarrier().wait();
    apart[rank].ibarrier().wait();
  });
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(300ms);
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 20);
}

TEST(Guest, LogsGoToTheHostsLogger) {
  const auto lines = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(8);
  const auto logger = std::make_shared<spdlog::logger>("host", lines);
  logger->set_pattern("%n %l %v");
  join({.settings = {{"log.level", "info"}}, .log = log_to(logger)}).revoke();
  EXPECT_EQ(
      lines->last_formatted(),
      std::vector<std::string>{"host info a group of 1 is broken: rank 0 has revoked the group\n"});
}

}  // namespace
}  // namespace minimpi::testing
