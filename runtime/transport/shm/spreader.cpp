#include "runtime/transport/shm/spreader.hpp"

#include <algorithm>
#include <utility>

#include "runtime/os/background_thread.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::shm {

void Spreader::take_note() {
  constexpr unsigned kWaitsBetweenLooks = 4 * kWaitsBetweenNotes;
  std::atomic<CpuSample>& sample = segment_.mailbox(own_).cpu_sample;
  sample.store({os::current_cpu(), waits_}, std::memory_order_relaxed);
  if (waits_ % kWaitsBetweenLooks != 0 || !all_are_waiting()) return;
  std::vector<int> allowed = os::allowed_cpu_numbers();
  if (!emptier_cpu(samples_, own_, allowed)) return;
  // These questions take the kernel longer, so they come last.
  if (os::thread_count() > 1 + os::BackgroundThread::count()) return;
  // Crowded ranks yield all the time, and another program would keep the CPU for a whole slice.
  if (samples_.size() > allowed.size() &&
      std::cmp_greater(os::runnable_threads(), samples_.size())) {
    return;
  }
  allowed = os::cpus_on_memory_node(allowed, os::current_memory_node());
  const std::optional<int> cpu = emptier_cpu(samples_, own_, allowed);
  if (!cpu) return;
  sample.store({*cpu, waits_}, std::memory_order_relaxed);
  os::move_thread(*cpu);
}

bool Spreader::all_are_waiting() {
  bool all = true;
  for (int place = 0; std::cmp_less(place, samples_.size()); ++place) {
    const CpuSample sample = segment_.mailbox(place).cpu_sample.load(std::memory_order_relaxed);
    all &= std::exchange(samples_[place], sample).waits != sample.waits;
  }
  return all;
}

std::optional<int> emptier_cpu(std::span<const CpuSample> samples, int own,
                               std::span<const int> allowed) {
  const int here = samples[own].cpu;
  const auto ranks_on = [](std::span<const CpuSample> among, int cpu) {
    return std::ranges::count(among, cpu, &CpuSample::cpu);
  };
  if (allowed.empty() || ranks_on(samples.subspan(own + 1), here) != 0) return std::nullopt;
  const int emptiest = std::ranges::min(allowed, {}, [&](int cpu) {
    // Of equals the next one up, so that jobs do not all make for CPU 0.
    return std::pair(ranks_on(samples, cpu), cpu < here);
  });
  if (ranks_on(samples, here) < ranks_on(samples, emptiest) + 2) return std::nullopt;
  return emptiest;
}

}  // namespace minimpi::shm
