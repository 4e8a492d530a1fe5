#include "runtime/os/machine.hpp"

#include <gtest/gtest.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include <algorithm>

#include <filesystem>
#include <fstream>
#include <map>

#include "runtime/os/socket.hpp"
#include "runtime/transport/shm/spreader.hpp"
#include "tests/support/thread_job.hpp"

namespace minimpi {
namespace {

int quota_given(const std::map<std::string, std::string>& files) {
  const std::string root = ::testing::TempDir() + "minimpi-cgroup-" + std::to_string(::getpid());
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  }
  const int quota = os::cpu_quota(root).cpus;
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheStrictestAmongAGroupAndItsAncestors) {
  EXPECT_EQ(
      quota_given({{"/proc/self/cgroup", "0::/\n"}, {"/sys/fs/cgroup/cpu.max", "100000 100000\n"}}),
      1);
  EXPECT_EQ(quota_given({{"/proc/self/cgroup", "0::/a/b\n"},
                         {"/sys/fs/cgroup/a/b/cpu.max", "max 100000\n"},
                         {"/sys/fs/cgroup/a/cpu.max", "250000 100000\n"},
                         {"/sys/fs/cgroup/cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(quota_given({{"/proc/self/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/docker/1\n"},
                         {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
                         {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            2);
  EXPECT_EQ(quota_given({{"/proc/self/cgroup", "2:cpu:/\n"},
                         {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"}}),
            0);
}

TEST(Spreading, TheLastRankOfTheFullerCpuMovesIfThatEvensThemOut) {
  const auto move_of = [](int own, const std::vector<int>& cpus, const std::vector<int>& allowed) {
    std::vector<shm::CpuSample> samples(cpus.size());
    std::ranges::transform(cpus, samples.begin(), [](int cpu) { return shm::CpuSample{cpu, 0}; });
    return shm::emptier_cpu(samples, own, allowed).value_or(-1);
  };
  EXPECT_EQ(move_of(1, {4, 4}, {4, 6}), 6);
  EXPECT_EQ(move_of(1, {4, 4}, {0, 4, 6}), 6);
  EXPECT_EQ(move_of(0, {4, 4}, {4, 6}), -1);
  EXPECT_EQ(move_of(1, {4, 4}, {4}), -1);
  EXPECT_EQ(move_of(2, {4, 6, 4}, {4, 6}), -1);
  EXPECT_EQ(move_of(2, {4, 4, 4, 6}, {4, 6}), 6);
}

TEST(Spreading, OnlyTheCpusOfOneMemoryNodeCount) {
  const std::string root = ::testing::TempDir() + "minimpi-nodes-" + std::to_string(::getpid());
  for (const char* cpu : {"node0/cpu0", "node0/cpu2", "node1/cpu1", "node1/cpu3"}) {
    std::filesystem::create_directories(root + "/sys/devices/system/node/" + cpu);
  }
  EXPECT_EQ(os::cpus_on_memory_node({0, 1, 2, 3}, 1, root), (std::vector{1, 3}));
  std::filesystem::remove_all(root);
}

TEST(Spreading, AMovedThreadStaysUnbound) {
  const os::CpuSet before = os::allowed_cpus();
  os::move_thread(os::allowed_cpu_numbers().back());
  EXPECT_EQ(os::allowed_cpus(), before);
}

TEST(Pacing, IsTurnedOffByChoosingReno) {
  const os::Descriptor socket = os::open_stream_socket(AF_INET);
  os::turn_pacing_off(socket.get());
  std::array<char, 17> name{};
  socklen_t size = name.size() - 1;
  ASSERT_EQ(::getsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, name.data(), &size), 0);
  EXPECT_STREQ(name.data(), "reno");
}

TEST(Crowding, IsSeenUnderAOneCpuMask) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(::sched_getcpu(), &one);
    ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
    testing::run_thread_job(2, {}, [](Runtime& runtime) {
      EXPECT_TRUE(runtime.world().engine().job().crowded);
      EXPECT_EQ(runtime.world().engine().job().cpus, 1);
      EXPECT_EQ(os::allowed_cpus().count(), 1U);
    });
  }).join();
}

}  // namespace
}  // namespace minimpi
