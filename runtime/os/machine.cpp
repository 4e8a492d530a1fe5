#include "runtime/os/machine.hpp"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <limits>
#include <optional>

namespace minimpi::os {
namespace {

// Version 2 says "max" and version 1 says -1 when there is no limit.
int quota_in(const std::string& folder, bool version_2) {
  long quota = 0;
  long period = 0;
  if (version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else if (std::ifstream(folder + "/cpu.cfs_quota_us") >> quota; quota > 0) {
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>((quota + period - 1) / period) : 0;
}

// Calls `visit(folder, version_2)` for this process's control group and each of its ancestors, any
// of which may hold a limit.
void for_each_cgroup(const std::string& root, const std::string& controller,
                     const std::function<void(const std::string&, bool)>& visit) {
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool version_2 = controllers.empty();
    const bool listed = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!version_2 && !listed) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (version_2 ? "" : "/" + controller);
    if (path == "/") path.clear();
    for (;; path.erase(path.rfind('/'))) {
      visit(mount + path, version_2);
      if (!path.starts_with('/')) break;
    }
  }
}

// The number after `key` in a file with one of each on a line; with no key, the file's first word.
std::optional<std::uint64_t> number_in(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  std::uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

void allow_only(int cpu) {
  cpu_set_t mask{};
  CPU_SET(cpu, &mask);
  ::sched_setaffinity(0, sizeof mask, &mask);
}

}  // namespace

CpuSet allowed_cpus() {
  cpu_set_t mask;
  CpuSet allowed;
  if (::sched_getaffinity(0, sizeof mask, &mask) != 0) return allowed.set();  // over 1,024 CPUs
  for (std::size_t cpu = 0; cpu < allowed.size(); ++cpu) allowed[cpu] = CPU_ISSET(cpu, &mask) != 0;
  return allowed;
}

std::vector<int> allowed_cpu_numbers() {
  const CpuSet allowed = allowed_cpus();
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < allowed.size(); ++cpu) {
    if (allowed[cpu]) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

void pin_thread(std::size_t index) {
  const std::vector<int> cpus = allowed_cpu_numbers();
  allow_only(cpus[index % cpus.size()]);
}

void move_thread(int cpu) {
  cpu_set_t before;
  if (::sched_getaffinity(0, sizeof before, &before) != 0) return;
  allow_only(cpu);
  ::sched_setaffinity(0, sizeof before, &before);
}

int current_memory_node() {
  unsigned node = 0;
  ::syscall(SYS_getcpu, nullptr, &node, nullptr);
  return static_cast<int>(node);
}

std::vector<int> cpus_on_memory_node(std::vector<int> cpus, int node, const std::string& root) {
  const std::string folder = root + "/sys/devices/system/node/node" + std::to_string(node);
  if (::access(folder.c_str(), F_OK) != 0) return cpus;  // a kernel that knows of no nodes
  std::erase_if(cpus, [&](int cpu) {
    return ::access((folder + "/cpu" + std::to_string(cpu)).c_str(), F_OK) != 0;
  });
  return cpus;
}

void ask_for_short_time_slices() {
  struct {  // the kernel's sched_attr, which older C libraries lack
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = 100'000;  // nanoseconds, the least that it takes
  if (attributes.policy == SCHED_OTHER) ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

CpuQuota cpu_quota(const std::string& root) {
  CpuQuota strictest;
  for_each_cgroup(root, "cpu", [&](const std::string& folder, bool version_2) {
    const int cpus = quota_in(folder, version_2);
    if (cpus == 0 || (strictest.cpus != 0 && strictest.cpus < cpus)) return;
    // Each container sees its own group at the same path, but with an inode of its own.
    struct stat status {};
    ::stat(folder.c_str(), &status);
    strictest = {cpus, status.st_ino};
  });
  return strictest;
}

std::uint64_t available_memory(const std::string& root) {
  const auto kibibytes = number_in(root + "/proc/meminfo", "MemAvailable:");
  std::uint64_t least = kibibytes ? *kibibytes * 1024 : std::uint64_t{1} << 46;
  for_each_cgroup(root, "memory", [&](const std::string& folder, bool version_2) {
    const auto limit = number_in(folder + (version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
    if (!limit) return;
    const auto held = number_in(folder + "/memory.stat", version_2 ? "anon" : "total_rss");
    const auto shared = number_in(folder + "/memory.stat", version_2 ? "shmem" : "total_shmem");
    least = std::min(least, *limit - std::min(*limit, held.value_or(0) + shared.value_or(0)));
  });
  return least;
}

int usable_cpus() {
  const int allowed = static_cast<int>(allowed_cpus().count());
  const int quota = cpu_quota().cpus;
  return quota != 0 ? std::min(allowed, quota) : allowed;
}

std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

std::uint64_t network_namespace() {
  struct stat status {};
  ::stat("/proc/thread-self/ns/net", &status);
  return status.st_ino;
}

int runnable_threads() {
  double average = 0;
  int runnable = 0;
  std::ifstream("/proc/loadavg") >> average >> average >> average >> runnable;
  return runnable;
}

std::size_t thread_count() {
  struct stat status {};
  ::stat("/proc/self/task", &status);
  return status.st_nlink - 2;  // a link from each thread's folder, and the usual two
}

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before_);
}

SignalsBlocked::~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace minimpi::os
