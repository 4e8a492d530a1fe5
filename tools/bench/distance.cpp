#include "distance.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "bench.hpp"

namespace bench {

const char* name_of(Distance distance) {
  constexpr const char* names[] = {"near", "far", "sibling", "unknown"};
  return names[static_cast<int>(distance)];
}

void move_to_cpu(int index) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  cpu_set_t one{};
  for (int cpu = 0, to_skip = index % CPU_COUNT(&allowed); to_skip >= 0; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) && to_skip-- == 0) CPU_SET(cpu, &one);
  }
  sched_setaffinity(0, sizeof one, &one);
  sched_setaffinity(0, sizeof allowed, &allowed);
}

DistanceProbe::DistanceProbe(int rank, int size, double far_nanoseconds)
    : rank_(rank), size_(size), far_nanoseconds_(far_nanoseconds) {
  int owner = getpid();
  MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const std::string name = "/mpi-bench-" + std::to_string(owner);
  int file = rank == 0 ? shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600) : -1;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 0) file = shm_open(name.c_str(), O_RDWR, 0);
  if (file >= 0 && ftruncate(file, sizeof(Line)) == 0) {
    void* memory = mmap(nullptr, sizeof(Line), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory != MAP_FAILED) line_ = static_cast<Line*>(memory);
  }
  if (file >= 0) close(file);
  int mapped = line_ != nullptr;
  MPI_Allreduce(MPI_IN_PLACE, &mapped, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  all_share_line_ = mapped != 0;
  if (rank == 0) shm_unlink(name.c_str());
}

DistanceProbe::~DistanceProbe() {
  if (line_ != nullptr) munmap(line_, sizeof(Line));
}

Distance DistanceProbe::measure() {
  if (!all_share_line_) return Distance::unknown;
  const int partner = find_partner();
  if (partner == size_) return Distance::sibling;
  double nanoseconds = rank_ == 0 || rank_ == partner ? bounce_nanoseconds() : 0;
  MPI_Allreduce(MPI_IN_PLACE, &nanoseconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (nanoseconds < far_nanoseconds_ / 6) return Distance::sibling;
  return nanoseconds < far_nanoseconds_ ? Distance::near : Distance::far;
}

int DistanceProbe::find_partner() const {
  int cpu = sched_getcpu();
  std::vector<int> cpus(size_);
  MPI_Allgather(&cpu, 1, MPI_INT, cpus.data(), 1, MPI_INT, MPI_COMM_WORLD);
  int partner = 1;
  while (partner < size_ && cpus[partner] == cpus[0]) ++partner;
  return partner;
}

// The quickest of a few rallies, since the scheduler may interrupt any one of them.
double DistanceProbe::bounce_nanoseconds() {
  constexpr int rallies = 4;
  constexpr int round_trips = 32;
  constexpr int spins_before_yield = 100000;
  // Rank 0 strikes on even counts, and the count runs on from one measurement to the next.
  std::uint32_t my_turn = (line_->load() & ~1U) + (rank_ == 0 ? 0 : 1);
  double quickest = std::numeric_limits<double>::max();
  for (int rally = 0; rally < rallies; ++rally) {
    const double start = seconds_now();
    for (int trip = 0; trip < round_trips; ++trip, my_turn += 2) {
      for (int spins = 0; line_->load(std::memory_order_acquire) != my_turn; ++spins) {
        if (spins > spins_before_yield) sched_yield();
      }
      line_->store(my_turn + 1, std::memory_order_release);
    }
    quickest = std::min(quickest, seconds_now() - start);
  }
  return quickest * 1e9 / (2 * round_trips);
}

}  // namespace bench
