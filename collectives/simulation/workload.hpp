#pragma once

#include <vector>

#include "collectives/call.hpp"
#include "collectives/ops/reducer.hpp"

namespace minimpi {

// A typical call of any collective, for measuring or simulating. Reductions sum doubles.
class Workload {
 public:
  // The size of both buffers, for about `bytes` in the whole vector or in all P blocks together.
  // A block is at least one double.
  static std::size_t buffer_size(Collective kind, Rank size, std::size_t bytes);

  Workload(Collective kind, Rank size, const Payload& send, const Payload& recv);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  // It is the same on every rank.
  Call call(Rank root = 0) const {
    Call rooted = call_;
    if (is_rooted(call_.kind)) rooted.root = root;
    return rooted;
  }

 private:
  Reducer reducer_;
  std::vector<Payload> send_blocks_;
  std::vector<Payload> recv_blocks_;
  std::vector<std::size_t> bounds_;
  Call call_;
};

}  // namespace minimpi
