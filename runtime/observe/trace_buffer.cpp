#include "runtime/observe/trace_buffer.hpp"

#include <algorithm>
#include <chrono>

namespace minimpi::trace {

std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Recording read_recording(Rank rank, TraceBuffer& buffer, std::uint64_t capacity) {
  Recording recording;
  recording.rank = rank;
  recording.runs = buffer.runs;
  recording.names.assign(buffer.names.data(), std::min(buffer.names_size, buffer.names.size()));
  recording.totals.assign(
      buffer.totals.data(),
      buffer.totals.data() + std::min(buffer.totals_size, buffer.totals.size()));
  const auto append = [&](std::uint64_t from, std::uint64_t to) {
    recording.events.append(reinterpret_cast<const char*>(buffer.events() + from),
                            (to - from) * sizeof(Event));
  };
  const std::uint64_t recorded = buffer.recorded;
  if (recorded < capacity) {
    append(0, recorded);
    return recording;
  }
  // The oldest place in the ring is left out: the rank may have died while overwriting it.
  const std::uint64_t half = capacity / 2;
  const std::uint64_t oldest = buffer.next_place(capacity);
  append(0, half);
  append(oldest + 1, capacity);
  append(half, oldest);
  recording.dropped = recorded - capacity + 1;
  recording.gap_at = half;
  return recording;
}

}  // namespace minimpi::trace
