#pragma once

#include <bit>

#include "runtime/envelope.hpp"

namespace minimpi {

constexpr bool is_power_of_two(Rank size) { return (size & (size - 1)) == 0; }

// Fits any number of ranks onto a hypercube. The first ranks pair up, and in each pair one stands
// for both. With 6 ranks:
//
//   rank     0 1   2 3   4   5
//   corner    0     1    2   3
class Folding {
 public:
  // The lower rank of a pair stands for it, unless the upper is `favourite`.
  Folding(Rank rank, Rank size, Rank favourite = 0)
      : rank_(rank),
        corners_(static_cast<Rank>(std::bit_floor(static_cast<unsigned>(size)))),
        pairs_(size - corners_),
        favourite_(favourite) {}

  Rank corners() const { return corners_; }
  Rank corner_of(Rank rank) const { return rank < 2 * pairs_ ? rank / 2 : rank - pairs_; }
  // The lowest rank of a corner, or the size for the corner past the last.
  Rank first_rank(Rank corner) const { return corner < pairs_ ? 2 * corner : corner + pairs_; }
  Rank stand_in(Rank corner) const {
    return corner == corner_of(favourite_) ? favourite_ : first_rank(corner);
  }

  // Of this rank.
  Rank corner() const { return corner_of(rank_); }
  bool paired() const { return rank_ < 2 * pairs_; }
  Rank mate() const { return rank_ ^ 1; }
  bool sits_out() const { return stand_in(corner()) != rank_; }
  Rank across(Rank distance) const { return stand_in(corner() ^ distance); }

  // Whether combining pairs, then nearest corners first, is the order of pairwise_tree(). It is for
  // sizes such as 6, 7, 8 and 12, whose one bits are adjacent.
  static constexpr bool keeps_pairwise_order(Rank size) {
    return is_power_of_two(size + (size & -size));
  }

 private:
  Rank rank_;
  Rank corners_;
  Rank pairs_;
  Rank favourite_;
};

}  // namespace minimpi
