#include "datatype/dump.hpp"

#include <fmt/core.h>

#include "datatype/derivation.hpp"

namespace minimpi {
namespace {

constexpr std::int64_t kMostItemsShown = 8;
constexpr int kMostLinesShown = 200;

constexpr std::array kCombinerNames{"dup",         "contiguous", "vector",        "hvector",
                                    "indexed",     "hindexed",   "indexed_block", "hindexed_block",
                                    "struct",      "subarray",   "darray",        "resized",
                                    "f90_integer", "f90_real",   "f90_complex"};

// "a, b, c", or "a, b, ... (n in all)".
template <class ItemAt>
std::string some_items(std::int64_t count, ItemAt item_at) {
  std::string text;
  for (std::int64_t i = 0; i < std::min(count, kMostItemsShown); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : ", ", item_at(static_cast<std::size_t>(i)));
  }
  return count > kMostItemsShown ? fmt::format("{}, ... ({} in all)", text, count) : text;
}

class Outline {
 public:
  void add_type(const Datatype& type, int depth) {
    if (type.is_predefined()) {
      line(depth, facts_of(type.name()).name);
      return;
    }
    const TypeBlocks& blocks = type.derivation().blocks;
    const std::string places = some_items(blocks.count(), [&](std::size_t index) {
      const auto i = static_cast<std::int64_t>(index);
      return blocks.lengths[i] == 0 ? std::string("none")
                                    : fmt::format("{} at {}", blocks.lengths[i],
                                                  blocks.displacements[i] * blocks.unit);
    });
    const auto combiner = static_cast<std::size_t>(type.derivation().recipe.combiner);
    if (!line(depth,
              fmt::format("{}, extent {}: {}", kCombinerNames[combiner], type.extent(), places)))
      return;
    const std::int64_t types = blocks.have_one_type() ? 1 : blocks.count();
    for (std::int64_t i = 0; i < std::min(types, kMostItemsShown); ++i) {
      add_type(blocks.type(i), depth + 1);
    }
  }

  void add_node(const Node& node, std::int64_t offset, int depth) {
    if (!line(depth, fmt::format("at {}: {}", offset, describe(node)))) return;
    if (node.child != nullptr) add_node(*node.child, 0, depth + 1);
    for (std::size_t i = 0; i < std::min<std::size_t>(node.children.size(), kMostItemsShown); ++i) {
      add_node(*node.children[i], node.parts[i].offset, depth + 1);
    }
  }

  std::string take() { return std::move(text_); }

 private:
  static std::string describe(const Node& node) {
    switch (node.form) {
      case Node::Form::run:
        return fmt::format("{} bytes", node.size);
      case Node::Form::repeat:
        return fmt::format("repeat {} times, {} apart", node.count, node.stride);
      case Node::Form::list:
        return "copies at " + some_items(std::ssize(node.offsets),
                                         [&](std::size_t i) { return node.offset_of_copy(i); });
      case Node::Form::runs:
        return "runs of " + some_items(std::ssize(node.parts), [&](std::size_t i) {
                 return fmt::format("{} at {}", node.parts[i].end - node.start_of(i),
                                    node.parts[i].offset);
               });
      case Node::Form::sequence:
        break;
    }
    return fmt::format("sequence of {}", node.parts.size());
  }

  // False once the outline is full.
  bool line(int depth, std::string_view text) {
    if (++lines_ > kMostLinesShown) return false;
    text_ += fmt::format("{:{}}{}\n", "", 2 * depth, lines_ == kMostLinesShown ? "..." : text);
    return true;
  }

  std::string text_;
  int lines_ = 0;
};

}  // namespace

std::string dump(const Datatype& type) {
  const Measures& measures = type.measures();
  Outline made;
  made.add_type(type, 1);
  Outline plan;
  const bool has_plan = type.committed() && type.size() != 0;
  if (has_plan) plan.add_node(*type.plan().instance().node, type.plan().instance().offset, 1);
  return fmt::format(
      "size {}, {} elements, alignment {}\nlower bound {}, extent {}{}\n"
      "true lower bound {}, true extent {}\ntype:\n{}{}\n{}",
      measures.size, measures.elements, measures.alignment, measures.bounds.lower, type.extent(),
      measures.explicit_bounds ? " (resized)" : "", measures.true_bounds.lower,
      measures.true_bounds.extent(), made.take(), has_plan ? "plan:" : "no plan", plan.take());
}

}  // namespace minimpi
