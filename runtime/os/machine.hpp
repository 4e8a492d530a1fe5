#pragma once

#include <sched.h>

#include <bitset>
#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

namespace minimpi::os {

using CpuSet = std::bitset<CPU_SETSIZE>;

// The CPUs that this thread may run on.
CpuSet allowed_cpus();
std::vector<int> allowed_cpu_numbers();
// Keeps this thread on one of them, counting round them as often as it takes.
void pin_thread(std::size_t index);
// Takes this thread to that CPU, and leaves it as free to move on as it was.
void move_thread(int cpu);
inline int current_cpu() { return ::sched_getcpu(); }

int current_memory_node();
// Those of `cpus` that belong to the node. `root` is where /sys is.
std::vector<int> cpus_on_memory_node(std::vector<int> cpus, int node, const std::string& root = "");
// Lets this thread take its CPU from a computing one as soon as it wakes. Linux 6.12 began that.
void ask_for_short_time_slices();

// The strictest limit on CPU time among this process's control groups.
struct CpuQuota {
  int cpus = 0;             // how many CPUs' worth, rounded up; 0 if unlimited
  std::uint64_t group = 0;  // equal for the processes of one kernel that share it; 0 if unlimited
};
// `root` is where /proc and /sys are.
CpuQuota cpu_quota(const std::string& root = "");

// How many CPUs' worth of work this thread's process can do at once.
int usable_cpus();

// How many more bytes the machine and those control groups can give, by dropping caches if need be.
std::uint64_t available_memory(const std::string& root = "");

// Equal for processes under one running kernel.
std::string boot_id();
// Equal for processes of one kernel that reach the same loopback and abstract Unix sockets.
std::uint64_t network_namespace();

std::size_t thread_count();
// How many threads of the whole machine run, or are ready to.
int runnable_threads();

// While it lives, this thread takes no signals, and nor will the threads that it starts.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t before_{};
};

}  // namespace minimpi::os
