#include "datatype/plan/patterns.hpp"

namespace minimpi {
namespace {

constexpr std::size_t kLongestPeriod = 8;

std::size_t size_of_run(std::span<const Part> runs, std::size_t index) {
  return runs[index].end - (index == 0 ? 0 : runs[index - 1].end);
}

// How far apart the rounds of `period` runs lie. Fusing may have changed the first and last run.
std::int64_t stride_of(std::span<const Part> runs, std::size_t period) {
  return runs[1 + period].offset - runs[1].offset;
}

// Whether a run comes round again.
bool recurs(std::span<const Part> runs, std::size_t period, std::size_t index) {
  return runs[index + period].offset - runs[index].offset == stride_of(runs, period) &&
         size_of_run(runs, index + period) == size_of_run(runs, index);
}

bool has_period(std::span<const Part> runs, std::size_t period) {
  for (std::size_t i = 1; i + period + 1 < runs.size(); ++i) {
    if (!recurs(runs, period, i)) return false;
  }
  return true;
}

Piece some_runs(NodeFactory& factory, std::span<const Part> runs, std::size_t first,
                std::size_t end) {
  std::vector<Part> parts(&runs[first], &runs[first] + (end - first));
  for (Part& part : parts) part.end -= first == 0 ? 0 : runs[first - 1].end;
  return factory.runs(std::move(parts));
}

// A repeat of `period` runs, and whatever stands before and after it.
void arrange_period(NodeFactory& factory, std::span<const Part> runs, std::size_t period,
                    std::vector<Piece>& pieces) {
  const std::size_t first = recurs(runs, period, 0) ? 0 : 1;
  const std::size_t usable = runs.size() - (recurs(runs, period, runs.size() - 1 - period) ? 0 : 1);
  const std::size_t rounds = (usable - first) / period;
  const std::size_t end = first + rounds * period;
  if (first != 0) pieces.push_back(some_runs(factory, runs, 0, first));
  pieces.push_back(factory.repeat(some_runs(factory, runs, first, first + period),
                                  static_cast<std::int64_t>(rounds), stride_of(runs, period)));
  if (end != runs.size()) pieces.push_back(some_runs(factory, runs, end, runs.size()));
}

bool have_one_size(std::span<const Part> runs) {
  for (std::size_t i = 1; i < runs.size(); ++i) {
    if (size_of_run(runs, i) != runs[0].end) return false;
  }
  return true;
}

}  // namespace

void arrange_runs(NodeFactory& factory, std::vector<Part> runs, std::vector<Piece>& pieces) {
  if (runs.size() > 1 && have_one_size(runs)) {
    const auto offset_at = [&](std::int64_t i) { return runs[static_cast<std::size_t>(i)].offset; };
    const Piece element = factory.run(0, runs[0].end);
    if (const auto copies = arrange_copies(factory, element, std::ssize(runs), offset_at)) {
      return pieces.push_back(*copies);
    }
  }
  if (runs.size() > Node::kMostFields) {
    for (std::size_t period = 1; period <= kLongestPeriod; ++period) {
      if (has_period(runs, period)) return arrange_period(factory, runs, period, pieces);
    }
  }
  pieces.push_back(factory.runs(std::move(runs)));
}

}  // namespace minimpi
