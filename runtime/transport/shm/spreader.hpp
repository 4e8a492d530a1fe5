#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/transport/shm/segment.hpp"

namespace minimpi::shm {

// Keeps a host's ranks evenly spread over its CPUs, without binding any.
//
// Ranks that wait for each other go at the pace of the fullest CPU, and the kernel is slow to mend
// a split such as 2 to 0 or 9 to 7. So a rank that finds itself one too many moves to the emptiest
// CPU. It does so only while all ranks keep waiting briefly: of those that compute or sleep, the
// kernel knows more. It never leaves its memory node, where its pages are. And a rank with threads
// of its own stays, since the CPUs that look empty may be running those.
class Spreader {
 public:
  Spreader(const Segment& segment, int own)
      : segment_(segment), own_(own), samples_(static_cast<std::size_t>(segment.ranks())) {}

  void note_wait() {
    if (++waits_ % kWaitsBetweenNotes == 0) take_note();
  }

 private:
  static constexpr unsigned kWaitsBetweenNotes = 8;

  void take_note();
  bool all_are_waiting();

  const Segment& segment_;
  int own_;
  std::uint32_t waits_ = 0;
  std::vector<CpuSample> samples_;  // as of our last look
};

// Where rank `own` should move to, if anywhere. Of each CPU's ranks only the last moves.
std::optional<int> emptier_cpu(std::span<const CpuSample> samples, int own,
                               std::span<const int> allowed);

}  // namespace minimpi::shm
