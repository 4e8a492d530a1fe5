#pragma once

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/ops/reducer.hpp"

namespace minimpi {

// The steps that reductions share.

// Whether the data of `peer` is the left or the right operand: lower ranks go on the left.
inline Incoming side_of(const Context& ctx, Rank peer) {
  return peer < ctx.rank() ? Incoming::left : Incoming::right;
}

// On a pretend network, lets the time pass that combining so many bytes takes.
void spend_on_combining(Context& ctx, std::size_t bytes);

// out = left op right
inline void combine(Context& ctx, const Reducer& reducer, const Payload& out, const Payload& left,
                    const Payload& right) {
  if (Meter* meter = ctx.team().workspace().meter()) return meter->combined(out.size());
  if (ctx.engine().job().pretend != nullptr) spend_on_combining(ctx, out.size());
  if (out.size() != 0) reducer.combine(out, left, right);
}

inline void combine(Context& ctx, const Reducer& reducer, const Payload& out, const Payload& held,
                    const Payload& incoming, Incoming side) {
  if (side == Incoming::left) return combine(ctx, reducer, out, incoming, held);
  combine(ctx, reducer, out, held, incoming);
}

// A receive that combines the message with `held` into `out`. A built-in operation does so as the
// message arrives, with no copy. A user's function must not run inside a transport, so then the
// message is stored, and combined when the receive is awaited.
class CombiningRecv {
 public:
  CombiningRecv(Context& ctx, const Reducer& reducer, const Payload& out, const Payload& held,
                Rank from, Incoming side)
      : ctx_(ctx),
        sink_(reducer, out, held, side),
        stored_(ctx, reducer.op().is_builtin() ? 0 : out.size()),
        transfer_(ctx) {
    transfer_.recv(stored_.size() == 0 ? sink_.payload() : stored_, from);
  }
  CombiningRecv(Context& ctx, const Reducer& reducer, const Payload& out, const Payload& held,
                Rank from)
      : CombiningRecv(ctx, reducer, out, held, from, side_of(ctx, from)) {}

  bool await_ready() const { return transfer_.await_ready(); }
  void await_suspend(std::coroutine_handle<> waiter) { transfer_.await_suspend(waiter); }
  void await_resume() {
    transfer_.await_resume();
    if (ctx_.engine().job().pretend != nullptr) spend_on_combining(ctx_, sink_.payload().size());
    if (Meter* meter = ctx_.team().workspace().meter()) {
      meter->combined(sink_.payload().size());
    } else if (stored_.size() != 0) {
      sink_.absorb(0, {stored_.data(), stored_.size()});
    }
  }

 private:
  Context& ctx_;
  Combining sink_;
  Scratch stored_;
  Transfer transfer_;
};

// Combines one operand from each rank in the repeatable order, overwriting them.
void combine_pairwise(Context& ctx, const Reducer& reducer, const Blocks& operands,
                      const Payload& out);

// A vector that the corners of a folded hypercube share out, one piece each.
class Pieces {
 public:
  // The partition has a part for each corner, or one for each rank.
  Pieces(const Partition& partition, const FoldedHypercube& cube)
      : partition_(partition), cube_(cube) {}

  const FoldedHypercube& cube() const { return cube_; }
  Payload of(const Payload& whole, Rank first, Rank count = 1) const {
    return partition_.of(whole, part(first), part(first + count));
  }
  // The piece that halving with the nearest first leaves at a corner: its number, bits reversed.
  Rank mirror(Rank corner) const;

 private:
  Rank part(Rank piece) const {
    return partition_.parts() == cube_.corners() ? piece : cube_.first_rank(piece);
  }

  Partition partition_;
  FoldedHypercube cube_;
};

enum class Halving {
  nearest_first,   // keeps the order of operands; corner c ends with piece mirror(c)
  furthest_first,  // needs commutativity; corner c ends with piece c
};

// Folds the pairs, then in each round swaps half of what remains. A corner's piece of the result
// ends in `work`, which may be `input`. An idle rank only sends.
Task reduce_by_halving(Context& ctx, const Reducer& reducer, Payload input, Payload work,
                       const Pieces& pieces, Halving order);

}  // namespace minimpi
