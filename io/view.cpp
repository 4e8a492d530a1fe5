#include "io/view.hpp"

#include <optional>
#include <unordered_map>

#include "runtime/error.hpp"

namespace minimpi::io {
namespace {

// Finds whether a plan's runs ascend, in time that follows its nodes and not its runs.
class AscentCheck {
 public:
  // Where the node's last byte ends, counted from its first. Nothing unless its runs ascend.
  std::optional<std::int64_t> end_of(const Node& node) {
    if (node.form == Node::Form::run) return node.size;
    if (node.child != nullptr) return end_of_copies(node);
    if (!known_.contains(&node)) known_.emplace(&node, end_of_parts(node));
    return known_[&node];
  }

 private:
  std::optional<std::int64_t> end_of_copies(const Node& node) {
    const auto length = end_of(*node.child);
    if (!length) return {};
    // Evenly spaced copies all follow each other as the first two do.
    const std::size_t checked =
        node.form == Node::Form::repeat ? std::min<std::size_t>(node.count, 2) : node.count;
    for (std::size_t copy = 1; copy < checked; ++copy) {
      if (node.offset_of_copy(copy) < node.offset_of_copy(copy - 1) + *length) return {};
    }
    return node.offset_of_copy(node.count - 1) + *length;
  }

  std::optional<std::int64_t> end_of_parts(const Node& node) {
    std::int64_t end = 0;
    for (std::size_t index = 0; index < node.parts.size(); ++index) {
      const Part& part = node.parts[index];
      const std::optional<std::int64_t> length = node.form == Node::Form::runs
                                                     ? part.end - node.start_of(index)
                                                     : end_of(*node.children[index]);
      if (!length || part.offset < end) return {};
      end = part.offset + *length;
    }
    return end;
  }

  std::unordered_map<const Node*, std::optional<std::int64_t>> known_;  // nodes are shared
};

}  // namespace

View::View(Offset displacement, TypeRef filetype)
    : displacement_(static_cast<std::int64_t>(displacement)), filetype_(std::move(filetype)) {
  if (filetype_->contiguous()) return;
  plan_ = &plan_of(*filetype_);
  const auto length = AscentCheck().end_of(*plan_->instance().node);
  ascending_ = length && *length <= filetype_->extent();
}

void View::check(Position position, std::size_t size) const {
  if (size == 0) return;
  if (empty()) fail(Fault::invalid_type, "the view's filetype holds no data");
  const Position last = position + size - 1;
  bool fits = last < kMaxOffset;
  if (fits && has_holes()) {
    const std::size_t instances = last / filetype_->size() + 1;
    fits = instances < count_limit(filetype_->measures());
  }
  if (fits) {
    // The sums wrap, so that an offset below 0 looks as bad as one that is too great.
    const Range range = hull(position, size);
    fits = !range.empty() && range.end <= kMaxOffset;
  }
  if (!fits) {
    fail(Fault::invalid_argument,
         "{} bytes from byte {} of the view reach outside the offsets that a file can have", size,
         position);
  }
}

StridedSegments View::runs_at(Position position) const {
  StridedSegments runs{
      {static_cast<std::int64_t>(position + filetype_->true_bounds().lower), kMaxOffset}};
  if (has_holes()) runs = plan_->locate(position);
  runs.offset = static_cast<std::int64_t>(static_cast<Offset>(runs.offset) + displacement_);
  return runs;
}

Range View::hull(Position position, std::size_t size) const {
  if (size == 0) return {};
  const Position last = position + size - 1;
  if (ascending_) return {offset_of(position), offset_of(last) + 1};
  const auto origin_of = [&](Position within) {
    return static_cast<std::int64_t>(within) / filetype_->size() * filetype_->extent();
  };
  const auto [low, high] = std::minmax({origin_of(position), origin_of(last)});
  const auto origin = static_cast<Offset>(displacement_);
  const Bounds& data = filetype_->true_bounds();
  return {origin + low + data.lower, origin + high + data.upper};
}

std::size_t View::count_runs(std::size_t size) const {
  if (!has_holes()) return size != 0 ? 1 : 0;
  const Node& instance = *plan_->instance().node;
  const std::size_t mean_run = instance.size / instance.run_count;
  return (size + mean_run - 1) / mean_run;
}

std::size_t View::count_before(Offset limit, Position position, std::size_t size) const {
  if (size == 0 || offset_of(position + size - 1) < limit) return size;
  std::size_t low = 0;
  for (std::size_t high = size - 1; low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (offset_of(position + middle) < limit) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Position View::first_from(Offset limit) const {
  if (empty() || filetype_->extent() <= 0) return 0;
  std::size_t size = 1;
  for (; offset_of(size - 1) < limit; size *= 2) check(0, 2 * size);
  return count_before(limit, 0, size);
}

}  // namespace minimpi::io
