#pragma once

#include <atomic>
#include <cstdint>

namespace bench {

// How far apart the job's cores are. A hypervisor may change it at any moment, and
// times differ severalfold with it, so only times taken at one distance can be compared.
enum class Distance {
  near,     // they share a last-level cache
  far,      // they do not
  sibling,  // they are two threads of one core, or all ranks are on one CPU
  unknown,  // the ranks share no memory
};

const char* name_of(Distance distance);

// Takes this thread to one of its CPUs, counting round them, without binding it there.
void move_to_cpu(int index);

// Bounces a cache line, outside MPI, between rank 0 and the first rank on another CPU.
// Construction and measure() are collective.
class DistanceProbe {
 public:
  DistanceProbe(int rank, int size, double far_nanoseconds);
  ~DistanceProbe();
  DistanceProbe(const DistanceProbe&) = delete;
  DistanceProbe& operator=(const DistanceProbe&) = delete;

  Distance measure();

 private:
  using Line = std::atomic<std::uint32_t>;

  int find_partner() const;
  double bounce_nanoseconds();

  int rank_;
  int size_;
  double far_nanoseconds_;
  Line* line_ = nullptr;
  bool all_share_line_ = false;
};

}  // namespace bench
