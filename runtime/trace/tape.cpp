#include "runtime/trace/tape.hpp"

#include <algorithm>
#include <chrono>

namespace minimpi::trace {

std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Recording play_back(Rank rank, TapeHead& tape, std::uint64_t capacity) {
  Recording recording;
  recording.rank = rank;
  recording.names.assign(tape.names.data(), std::min(tape.names_size, tape.names.size()));
  const auto append = [&](std::uint64_t from, std::uint64_t to) {
    recording.events.append(reinterpret_cast<const char*>(tape.events() + from),
                            (to - from) * sizeof(Event));
  };
  const std::uint64_t recorded = tape.recorded;
  if (recorded < capacity) {
    append(0, recorded);
    return recording;
  }
  // The oldest place in the ring is left out: the rank may have died while overwriting it.
  const std::uint64_t half = capacity / 2;
  const std::uint64_t oldest = half + (recorded - half) % (capacity - half);
  append(0, half);
  append(oldest + 1, capacity);
  append(half, oldest);
  recording.dropped = recorded - capacity + 1;
  recording.gap_at = half;
  return recording;
}

}  // namespace minimpi::trace
