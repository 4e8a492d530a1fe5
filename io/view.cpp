#include "io/view.hpp"

#include <unordered_map>

#include "runtime/error.hpp"

namespace minimpi::io {
namespace {

// How the runs of a node follow each other, and where its last one lies, counted from its first.
struct Progression {
  // Adds runs that come later in the view, and begin at `offset`.
  void append(std::int64_t offset, const Progression& next) {
    const RunOrder joint = offset >= end          ? RunOrder::ascending
                           : offset >= last_start ? RunOrder::overlapping
                                                  : RunOrder::descending;
    *this = {std::max({order, joint, next.order}), offset + next.last_start, offset + next.end};
  }

  RunOrder order = RunOrder::ascending;
  std::int64_t last_start = 0;
  std::int64_t end = 0;
};

Progression single_run(std::size_t size) { return {.end = static_cast<std::int64_t>(size)}; }

// Takes time that follows a plan's nodes, and not its runs.
class OrderCheck {
 public:
  Progression of(const Node& node) {
    if (node.form == Node::Form::run) return single_run(node.size);
    if (node.child != nullptr) return of_copies(node);
    if (!known_.contains(&node)) known_.emplace(&node, of_parts(node));
    return known_[&node];
  }

 private:
  Progression of_copies(const Node& node) {
    const Progression child = of(*node.child);
    Progression all;
    for (std::size_t copy = 0; copy < node.count; ++copy) {
      // Evenly spaced copies all follow each other as the first two do.
      if (node.form == Node::Form::repeat && copy == 2) copy = node.count - 1;
      all.append(node.offset_of_copy(copy), child);
    }
    return all;
  }

  Progression of_parts(const Node& node) {
    Progression all;
    for (std::size_t index = 0; index < node.parts.size(); ++index) {
      const Part& part = node.parts[index];
      all.append(part.offset, node.form == Node::Form::runs
                                  ? single_run(part.end - node.start_of(index))
                                  : of(*node.children[index]));
    }
    return all;
  }

  std::unordered_map<const Node*, Progression> known_;  // nodes are shared
};

}  // namespace

RunOrder order_of_runs(const Datatype& type) {
  if (type.contiguous(1)) return RunOrder::ascending;
  return OrderCheck().of(*type.plan().instance().node).order;
}

View::View(Offset displacement, TypeRef filetype)
    : displacement_(static_cast<std::int64_t>(displacement)),
      filetype_(std::move(filetype)),
      plan_(filetype_->contiguous() ? nullptr : &filetype_->plan()),
      order_(order_of_runs(*filetype_)),
      ascending_(order_ == RunOrder::ascending &&
                 (empty() || filetype_->true_bounds().extent() <= filetype_->extent())) {}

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
