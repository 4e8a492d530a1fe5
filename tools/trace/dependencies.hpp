#pragma once

#include "runtime/observe/trace_buffer.hpp"
#include "tools/trace/timeline.hpp"

namespace minimpi::trace {

// An event on the job's clock, with what it belongs to in the timeline.
struct Step {
  Event event;
  std::int64_t time = 0;
  std::int64_t call = Timeline::kNone;
  std::int64_t collective = Timeline::kNone;
  std::int64_t arrow = Timeline::kNone;
  std::uint64_t run = 0;  // see Event::Type::next_run
};

// Replays the steps, which are by rank and then in order. It finds for whom each call waited, and
// each frame's collective and round.
void find_dependencies(Timeline& timeline, const std::vector<std::vector<Step>>& steps);

}  // namespace minimpi::trace
