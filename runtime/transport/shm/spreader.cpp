#include "runtime/transport/shm/spreader.hpp"

#include <algorithm>
#include <utility>

#include "runtime/os/machine.hpp"

namespace minimpi::shm {

void Spreader::take_note() {
  constexpr unsigned kWaitsBetweenLooks = 4 * kWaitsBetweenNotes;
  std::atomic<Seat>& seat = segment_.mailbox(own_).seat;
  seat.store({os::current_cpu(), waits_}, std::memory_order_relaxed);
  if (waits_ % kWaitsBetweenLooks != 0 || !all_are_waiting()) return;
  const std::vector<int> allowed = os::allowed_cpu_numbers();
  const std::optional<int> cpu = emptier_cpu(seats_, own_, allowed);
  if (!cpu) return;
  // Crowded ranks yield all the time, and another program would keep the CPU for a whole slice.
  if (seats_.size() > allowed.size() && std::cmp_greater(os::runnable_threads(), seats_.size()))
    return;
  seat.store({*cpu, waits_}, std::memory_order_relaxed);
  os::move_thread(*cpu);
}

bool Spreader::all_are_waiting() {
  bool all = true;
  for (int place = 0; std::cmp_less(place, seats_.size()); ++place) {
    const Seat seat = segment_.mailbox(place).seat.load(std::memory_order_relaxed);
    all &= std::exchange(seats_[place], seat).waits != seat.waits;
  }
  return all;
}

std::optional<int> emptier_cpu(std::span<const Seat> seats, int own, std::span<const int> allowed) {
  const int here = seats[own].cpu;
  const auto ranks_on = [](std::span<const Seat> among, int cpu) {
    return std::ranges::count(among, cpu, &Seat::cpu);
  };
  if (ranks_on(seats.subspan(own + 1), here) != 0) return std::nullopt;
  const int emptiest = std::ranges::min(allowed, {}, [&](int cpu) {
    // Of equals the next one up, so that jobs do not all make for CPU 0.
    return std::pair(ranks_on(seats, cpu), cpu < here);
  });
  if (ranks_on(seats, here) < ranks_on(seats, emptiest) + 2) return std::nullopt;
  return emptiest;
}

}  // namespace minimpi::shm
