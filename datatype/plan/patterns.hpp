#pragma once

#include <limits>
#include <optional>

#include "datatype/plan/factory.hpp"

// Finds the regularity in lists of places.
namespace minimpi {

// Copies of `element`, moved by offset_at(0) ... offset_at(count - 1), as repeats within repeats
// as far as they are regular. The rest is a list; nothing if that would span more than 4 GiB.
template <class OffsetAt>
std::optional<Piece> arrange_copies(NodeFactory& factory, Piece element, std::int64_t count,
                                    OffsetAt offset_at) {
  // Short repeats within a list are slower than the longer list.
  constexpr std::int64_t kShortestRepeat = 16;

  // Each round folds every `length` places into one element, and goes on with each first place.
  Piece folded = element;
  std::int64_t kept_step = 1;
  for (std::int64_t step = 1; step < count;) {
    const auto gap_before = [&](std::int64_t i) { return offset_at(i) - offset_at(i - step); };
    const std::int64_t stride = gap_before(step);
    std::int64_t length = 2 * step;
    while (length < count && gap_before(length) == stride) length += step;
    bool regular = count % length == 0;
    for (std::int64_t first = length; regular && first < count; first += length) {
      for (std::int64_t i = first + step; regular && i < first + length; i += step) {
        regular = gap_before(i) == stride;
      }
    }
    if (!regular) break;
    folded = factory.repeat(folded, length / step, stride);
    step = length;
    if (step == count || step >= kShortestRepeat || folded.node->form == Node::Form::run) {
      element = folded;
      kept_step = step;
    }
  }
  if (kept_step == count) return Piece{element.offset + offset_at(0), element.node};

  std::int64_t least = offset_at(0);
  std::int64_t greatest = least;
  for (std::int64_t i = 0; i < count; i += kept_step) {
    least = std::min(least, offset_at(i));
    greatest = std::max(greatest, offset_at(i));
  }
  if (greatest - least > std::numeric_limits<std::uint32_t>::max()) return std::nullopt;
  std::vector<std::uint32_t> offsets(static_cast<std::size_t>(count / kept_step));
  std::int64_t i = -kept_step;
  for (std::uint32_t& offset : offsets) {
    offset = static_cast<std::uint32_t>(offset_at(i += kept_step) - least);
  }
  return factory.list(element, least, std::move(offsets));
}

// Appends the pieces for some runs, of which no two meet.
void arrange_runs(NodeFactory& factory, std::vector<Part> runs, std::vector<Piece>& pieces);

}  // namespace minimpi
