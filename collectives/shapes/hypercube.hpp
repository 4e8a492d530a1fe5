#pragma once

#include <bit>

#include "runtime/envelope.hpp"

namespace minimpi {

constexpr bool is_power_of_two(Rank size) { return (size & (size - 1)) == 0; }

// Fits any number of ranks onto a hypercube, whose number of corners is a power of two. The first
// ranks pair up. One rank of each pair represents both, and the other is idle. With 6 ranks:
//
//   rank     0 1   2 3   4   5
//   corner    0     1    2   3
class FoldedHypercube {
 public:
  // The lower rank of a pair represents it, unless the upper is `preferred`.
  FoldedHypercube(Rank rank, Rank size, Rank preferred = 0)
      : rank_(rank),
        corners_(static_cast<Rank>(std::bit_floor(static_cast<unsigned>(size)))),
        pairs_(size - corners_),
        preferred_(preferred) {}

  Rank corners() const { return corners_; }
  Rank corner_of(Rank rank) const { return rank < 2 * pairs_ ? rank / 2 : rank - pairs_; }
  // The lowest rank of a corner, or the size for the corner past the last.
  Rank first_rank(Rank corner) const { return corner < pairs_ ? 2 * corner : corner + pairs_; }
  Rank representative(Rank corner) const {
    return corner == corner_of(preferred_) ? preferred_ : first_rank(corner);
  }

  // Of this rank.
  Rank corner() const { return corner_of(rank_); }
  bool paired() const { return rank_ < 2 * pairs_; }
  Rank pair_partner() const { return rank_ ^ 1; }
  bool is_idle() const { return representative(corner()) != rank_; }
  // The rank at the corner whose number differs from ours in the bit `distance`.
  Rank across(Rank distance) const { return representative(corner() ^ distance); }

  // Whether combining pairs, then nearest corners first, is the order of pairwise_tree(). It is for
  // sizes such as 6, 7, 8 and 12, whose one bits are adjacent.
  static constexpr bool keeps_pairwise_order(Rank size) {
    return is_power_of_two(size + (size & -size));
  }

 private:
  Rank rank_;
  Rank corners_;
  Rank pairs_;
  Rank preferred_;
};

}  // namespace minimpi
