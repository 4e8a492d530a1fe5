#pragma once

#include <bit>

#include "collectives/ops/reducer.hpp"
#include "collectives/shared/region_access.hpp"

namespace minimpi::shared {

// The operands of one step of a reduction: this rank's own, and those that the others have posted
// at `offset` in their slots.
class Operands {
 public:
  Operands(const Context& ctx, const Call& call, const RegionAccess& access, Step step,
           const Payload& own, std::size_t offset = 0)
      : reducer_(*call.reducer),
        access_(access),
        own_(own),
        step_(step),
        offset_(offset),
        total_(call.input().size()),
        rank_(ctx.rank()),
        in_place_(call.in_place) {}

  // Part of one rank's operand.
  Payload of(Rank rank, std::size_t start, std::size_t size) const {
    if (rank == rank_) return own_.slice(start, size);
    const Cell& cell = access_.cell(rank, step_);
    if (cell.bytes != total_) [[unlikely]] {
      fail(Fault::truncated, "rank {} reduces {} bytes, and this rank {}", rank,
           std::size_t{cell.bytes}, total_);
    }
    return access_.read(rank, cell, offset_ + start, size);
  }

  // Combines the operands of these ranks in the documented order: adjacent ones in pairs, then
  // adjacent pairs, and so on. `out` may be this rank's operand.
  void combine(const Payload& out, Ranks ranks) const {
    const std::size_t size = out.size();
    if (ranks.size() == 2)
      return reducer_.combine(out, of(ranks[0], 0, size), of(ranks[1], 0, size));
    if (ranks.size() != 1) return combine_in_tiles(out, ranks);
    const Payload lone = of(ranks[0], 0, size);
    if (ranks[0] != rank_ || !in_place_) copy(lone, out);
  }

 private:
  // Partial results stay in the first-level cache, one tile for each level of the tree.
  static constexpr std::size_t kTile = 4096;
  static constexpr std::size_t kLevels = std::bit_width(unsigned{kMaxRanks});

  [[gnu::noinline]] void combine_in_tiles(const Payload& out, Ranks ranks) const {
    alignas(kPieceGranule) std::array<std::byte, kTile * kLevels> tiles;
    const std::size_t tile = kTile - kTile % reducer_.unit();
    for (std::size_t start = 0; start < out.size(); start += tile) {
      combine_tile(out.slice(start, std::min(tile, out.size() - start)), start, ranks,
                   tiles.data());
    }
  }

  // The left subtree takes the largest power of two of the ranks that leaves some for the right.
  void combine_tile(const Payload& out, std::size_t start, Ranks ranks, std::byte* tiles) const {
    const auto subtree = [&](Ranks part, std::byte* tile) {
      if (part.size() == 1) return of(part[0], start, out.size());
      const Payload result{tile, out.size()};
      combine_tile(result, start, part, tile);
      return result;
    };
    const std::size_t on_the_left = std::bit_floor(ranks.size() - 1);
    const Payload right = subtree(ranks.subspan(on_the_left), tiles);
    const Payload left = subtree(ranks.first(on_the_left), tiles + kTile);
    reducer_.combine(out, left, right);
  }

  const Reducer& reducer_;
  const RegionAccess& access_;
  Payload own_;
  Step step_;
  std::size_t offset_;
  std::size_t total_;
  Rank rank_;
  bool in_place_;
};

// Posts one piece of a reduction's vector as the slot that room() has taken.
inline void post_operand(RegionAccess& access, const Call& call, const Payload& operand,
                         std::size_t piece) {
  access.fill(0, operand);
  access.post(call.input().size(), piece);
}

}  // namespace minimpi::shared
