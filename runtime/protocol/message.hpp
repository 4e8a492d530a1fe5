#pragma once

#include <array>
#include <memory>

#include "runtime/operation.hpp"
#include "runtime/protocol/credits.hpp"
#include "runtime/protocol/frame.hpp"
#include "runtime/support/pool.hpp"

namespace minimpi {

// The four shapes of a receive's pattern. Bit 0: any source. Bit 1: any tag.
inline constexpr int kPatternShapes = 4;

template <int Shape>
struct ByShape;

// An unexpected message, which came before its receive: an eager one with its bytes, or only an
// RTS. A request waits for its server in one of these too.
struct Message : Arrival,
                 Hook<Message>,
                 Hook<ByShape<0>>,
                 Hook<ByShape<1>>,
                 Hook<ByShape<2>>,
                 Hook<ByShape<3>> {
  // malloc gives long blocks back to the kernel, and each new one would cost page faults.
  static constexpr std::size_t kShortestPooled = 16 << 10;

  std::byte* data() { return pooled ? pooled.get() : medium ? medium.get() : small.data(); }

  FrameKind kind{};
  Rank peer = 0;
  Fault fault = Fault::none;  // why the rest of it will never come
  bool claimed = false;
  Ticket ticket = 0;
  RtsBody rts;
  std::array<std::byte, 32> small;
  std::unique_ptr<std::byte[]> medium;
  PooledBytes pooled;
};
static_assert(sizeof(Message) + 32 <= credit_for(0), "credit covers the record and malloc's own");

}  // namespace minimpi
