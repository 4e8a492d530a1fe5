#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "runtime/envelope.hpp"

namespace minimpi {

// `rank` on a ring of `size`. It may be up to one turn out of range.
constexpr Rank wrap(Rank rank, Rank size) {
  return rank < 0 ? rank + size : rank >= size ? rank - size : rank;
}

// The most chains, and the highest radix.
inline constexpr int kMaxFanout = 32;

// One rank's place in a tree.
class Tree {
 public:
  // The list of children is long and mostly unused, so it is neither cleared nor copied whole.
  Tree() {}  // NOLINT(modernize-use-equals-default)
  Tree(const Tree& other) : parent(other.parent), count_(other.count_) {
    std::copy_n(other.children_.begin(), count_, children_.begin());
  }
  Tree& operator=(const Tree&) = delete;

  // The child that passes data on the longest comes last.
  std::span<const Rank> children() const { return {children_.data(), count_}; }
  void add_child(Rank child) { children_[count_++] = child; }

  std::optional<Rank> parent;

 private:
  std::size_t count_ = 0;
  std::array<Rank, (kMaxFanout - 1) * 7> children_;  // 2^31 has seven digits in base 32
};

// In the next four, ranks are numbered from the root, round the ring.

// The root feeds `chains` runs of consecutive ranks, whose lengths differ by at most one.
Tree chain_tree(Rank rank, Rank size, Rank root, int chains);

// Rank v on level l has children v + 2^l and v + 2^(l+1), so odd ranks form one subtree.
Tree binary_tree(Rank rank, Rank size, Rank root);

// A rank's parent is that rank with its lowest nonzero digit cleared.
Tree knomial_tree(Rank rank, Rank size, Rank root, int radix);

//   0 - 4 - 6 - 7
//   |   `-- 5
//   |-- 2 - 3
//   `-- 1
inline Tree binomial_tree(Rank rank, Rank size, Rank root) {
  return knomial_tree(rank, size, root, 2);
}
// How many consecutive ranks, from `rank` on, form its subtree there.
Rank binomial_subtree(Rank rank, Rank size, Rank root);

// In the next two, each subtree is an interval of ranks, and each child in turn extends its
// parent's interval. So they keep the order of operands.

// A binary tree whose root is the last rank.
Tree in_order_tree(Rank rank, Rank size);

// The order of repeatable sums: ranks 2i and 2i + 1 pair up, then adjacent pairs, and so on. Each
// group's result is held by the root if it is a member, and otherwise by its first rank.
Tree pairwise_tree(Rank rank, Rank size, Rank root);

}  // namespace minimpi
