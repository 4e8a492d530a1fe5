#include "collectives/algorithms/combining.hpp"

#include "runtime/pretend/transport.hpp"

namespace minimpi {

void spend_on_combining(Context& ctx, std::size_t bytes) {
  ctx.engine().job().pretend->clock().combined(bytes);
}

void combine_pairwise(Context& ctx, const Reducer& reducer, const Blocks& operands,
                      const Payload& out) {
  const Rank size = operands.count();
  if (size == 1) return ctx.copy(operands[0], out);
  for (Rank span = 1; span < size; span *= 2) {
    for (Rank left = 0; left + span < size; left += 2 * span) {
      combine(ctx, reducer, 2 * span < size ? operands[left] : out, operands[left],
              operands[left + span]);
    }
  }
}

Rank Pieces::mirror(Rank corner) const {
  Rank piece = 0;
  for (Rank bit = 1; bit < cube_.corners(); bit *= 2) {
    piece = 2 * piece + ((corner & bit) != 0 ? 1 : 0);
  }
  return piece;
}

Task reduce_by_halving(Context& ctx, const Reducer& reducer, Payload input, Payload work,
                       const Pieces& pieces, Halving order) {
  const FoldedHypercube& cube = pieces.cube();
  if (cube.is_idle()) {
    co_await ctx.send(input, cube.pair_partner());
    co_return;
  }
  if (ctx.size() == 1) ctx.copy(input, work);
  Payload held = input;
  if (cube.paired()) {
    co_await CombiningRecv(ctx, reducer, work, held, cube.pair_partner());
    held = work;
  }
  Rank first = 0;  // of the pieces that this corner is still responsible for
  for (Rank half = cube.corners() / 2; half > 0; half /= 2) {
    const Rank distance = order == Halving::furthest_first ? half : cube.corners() / (2 * half);
    const bool upper = (cube.corner() & distance) != 0;
    const Rank partner = cube.across(distance);
    Transfer sent = ctx.send(pieces.of(held, upper ? first : first + half, half), partner);
    if (upper) first += half;
    co_await CombiningRecv(ctx, reducer, pieces.of(work, first, half), pieces.of(held, first, half),
                           partner);
    co_await sent;
    held = work;
  }
}

}  // namespace minimpi
