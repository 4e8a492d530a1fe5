#include "collectives/algorithms/algorithms.hpp"

namespace minimpi {

Task copy_in_pieces(Context& ctx, Payload from, Payload to) {
  constexpr std::size_t kCopyPiece = 128 << 10;
  const bool simulated = ctx.team().workspace().meter() != nullptr;
  if (simulated || ctx.size() == 1 || from.size() > to.size()) co_return ctx.copy(from, to);
  const Segments pieces(from.size(), kCopyPiece);
  for (std::size_t piece = 0; piece < pieces.count(); ++piece) {
    auto next_poll = ctx.until([asked = false]() mutable { return std::exchange(asked, true); });
    co_await next_poll;
    ctx.copy(pieces.of(from, piece), pieces.of(to, piece));
  }
}

}  // namespace minimpi
