#include "collectives/shapes/tree.hpp"

#include <bit>
#include <cstdint>

namespace minimpi {

Tree chain_tree(Rank rank, Rank size, Rank root, int chains) {
  Tree tree;
  if (size == 1) return tree;
  chains = std::clamp(chains, 1, std::min(kMaxFanout, size - 1));
  const auto head = [&](int chain) {
    return 1 + chain * ((size - 1) / chains) + std::min(chain, (size - 1) % chains);
  };
  const Rank own = wrap(rank - root, size);
  if (own == 0) {
    for (int chain = chains - 1; chain >= 0; --chain)
      tree.add_child(wrap(root + head(chain), size));
    return tree;
  }
  int chain = 0;
  while (head(chain + 1) <= own) ++chain;
  tree.parent = own == head(chain) ? root : wrap(rank - 1, size);
  if (own + 1 < head(chain + 1)) tree.add_child(wrap(rank + 1, size));
  return tree;
}

Tree binary_tree(Rank rank, Rank size, Rank root) {
  Tree tree;
  const Rank own = wrap(rank - root, size);
  const auto width = static_cast<Rank>(std::bit_floor(static_cast<unsigned>(own) + 1));
  if (own != 0) {
    const bool first_child = own - (width - 1) < width / 2;
    tree.parent = wrap(rank - (first_child ? width / 2 : width), size);
  }
  for (const Rank step : {2 * width, width}) {
    if (own + step < size) tree.add_child(wrap(rank + step, size));
  }
  return tree;
}

Tree knomial_tree(Rank rank, Rank size, Rank root, int radix) {
  Tree tree;
  radix = std::clamp(radix, 2, kMaxFanout);
  const Rank own = wrap(rank - root, size);
  Rank digits = own;
  for (std::int64_t place = 1; place < size; place *= radix, digits /= radix) {
    if (const int digit = digits % radix; digit != 0) {
      tree.parent = wrap(rank - static_cast<Rank>(digit * place), size);
      break;
    }
    for (int digit = 1; digit < radix && own + digit * place < size; ++digit) {
      tree.add_child(wrap(rank + static_cast<Rank>(digit * place), size));
    }
  }
  return tree;
}

Rank binomial_subtree(Rank rank, Rank size, Rank root) {
  const Rank own = wrap(rank - root, size);
  return own == 0 ? size : std::min(own & -own, size - own);
}

Tree in_order_tree(Rank rank, Rank size) {
  Tree tree;
  // Descend from the root. `top` heads the ranks from `first`; `middle` splits those below it.
  Rank first = 0;
  Rank top = size - 1;
  const auto middle = [&] { return first + (top - first + 1) / 2; };
  while (top != rank) {
    tree.parent = top;
    if (rank < middle()) {
      top = middle() - 1;
    } else {
      first = middle();
      --top;
    }
  }
  if (middle() < top) tree.add_child(top - 1);
  if (first < middle()) tree.add_child(middle() - 1);
  return tree;
}

Tree pairwise_tree(Rank rank, Rank size, Rank root) {
  Tree tree;
  const auto holder = [&](Rank member, Rank span) {
    return (member & -span) == (root & -span) ? root : member & -span;
  };
  for (Rank span = 1; span < size; span *= 2) {
    if (const Rank above = holder(rank, 2 * span); above != rank) {
      tree.parent = above;
      break;
    }
    if (const Rank sibling = holder(rank ^ span, span); sibling < size) tree.add_child(sibling);
  }
  return tree;
}

}  // namespace minimpi
