#include "runtime/bootstrap/compressed_sequence.hpp"

#include <algorithm>
#include <cstdint>

#include "runtime/error.hpp"

namespace minimpi {

CompressedSequence::CompressedSequence(std::span<const int> values)
    : size_(static_cast<int>(values.size())) {
  for (int start = 0, end = 0; start < size_; start = end) {
    while (end < size_ && values[end] == values[start]) ++end;
    const Run run{start, values[start], end - start};
    while (end < size_ && values[end] == run.value_at(end)) ++end;
    // A value that comes more often than the others is left whole for the next run.
    if (end < size_ && values[end] == values[end - 1]) end -= run.repeat;
    runs_.push_back(run);
  }
}

int CompressedSequence::operator[](int index) const {
  return std::prev(std::ranges::upper_bound(runs_, index, {}, &Run::start))->value_at(index);
}

std::vector<int> CompressedSequence::indices_of(int value) const {
  std::vector<int> indices;
  for (std::size_t each = 0; each < runs_.size(); ++each) {
    const Run& run = runs_[each];
    if (value < run.first) continue;
    const std::int64_t from = run.start + std::int64_t{value - run.first} * run.repeat;
    const std::int64_t to = std::min<std::int64_t>(from + run.repeat, end_of(each));
    for (std::int64_t index = from; index < to; ++index) indices.push_back(static_cast<int>(index));
  }
  return indices;
}

void CompressedSequence::append_counting(int first, int count) {
  runs_.push_back({size_, first, 1});
  size_ += count;
}

void CompressedSequence::check(int size) const {
  bool sound = size_ == size && !runs_.empty() && runs_.front().start == 0;
  for (std::size_t each = 0; sound && each < runs_.size(); ++each) {
    sound = runs_[each].start < end_of(each) && runs_[each].repeat > 0;
  }
  if (!sound) fail(Fault::protocol, "the summary of the job does not cover its {} ranks", size);
}

}  // namespace minimpi
