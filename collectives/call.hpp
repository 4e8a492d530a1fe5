#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "collectives/collective.hpp"
#include "runtime/envelope.hpp"
#include "runtime/payload.hpp"

namespace minimpi {

class Context;
class Reducer;
class Task;
struct Call;

constexpr bool is_reduction(Collective kind) {
  using enum Collective;
  return kind == reduce || kind == allreduce || kind == reduce_scatter ||
         kind == reduce_scatter_block || kind == scan || kind == exscan;
}

constexpr bool is_rooted(Collective kind) {
  using enum Collective;
  return kind == bcast || kind == reduce || kind == gather || kind == gatherv || kind == scatter ||
         kind == scatterv;
}

// An algorithm: one coroutine that serves the blocking, nonblocking and persistent forms.
using Procedure = Task (*)(Context&, const Call&);

// The arguments of any collective, in packed bytes. It owns nothing and is trusted. With P ranks:
//
//   collective            input                    output                    in place
//   barrier               -                        -
//   bcast                 recv at the root         recv
//   gather                send                     recv: P blocks, root      root: no send
//   gatherv               send                     recv_blocks, root         root: no send
//   scatter               send: P blocks, root     recv                      root: no recv
//   scatterv              send_blocks, root        recv                      root: no recv
//   allgather             send                     recv: P blocks            no send
//   allgatherv            send                     recv_blocks               no send
//   alltoall              send: P blocks           recv: P blocks            no send
//   alltoallv, alltoallw  send_blocks              recv_blocks               no send_blocks
//   reduce                send                     recv, root                root: input in recv
//   allreduce, (ex)scan   send                     recv                      input in recv
//   reduce_scatter_block  send: P blocks           recv                      P blocks in recv
//   reduce_scatter        send, cut at `bounds`    recv                      all input in recv
struct Call {
  Collective kind = Collective::barrier;
  bool in_place = false;
  Rank root = 0;
  Payload send = {};
  Payload recv = {};
  // One for each rank.
  std::span<const Payload> send_blocks = {};
  std::span<const Payload> recv_blocks = {};
  // P + 1 offsets, from 0: rank r gets the bytes from bounds[r] up to bounds[r + 1].
  std::span<const std::size_t> bounds = {};
  const Reducer* reducer = nullptr;

  // A collective from outside the catalogue names its own algorithm, and whatever else that needs.
  Procedure procedure = nullptr;
  const void* extra = nullptr;

  // For a caller that guards against ranks that disagree. A fingerprint is a negative tag that
  // depends on the arguments, so that only equal calls match. Each pair's block of a `v` form has a
  // length of its own, so with `exact_blocks` even an empty one travels, and must fill its buffer.
  Tag fingerprint = 0;
  bool exact_blocks = false;

  // This rank's operand of a reduction.
  const Payload& input() const { return in_place ? recv : send; }
};

}  // namespace minimpi
