#include "collectives/simulation/workload.hpp"

#include <algorithm>

namespace minimpi {
namespace {

bool has_a_block_per_rank(Collective kind) {
  using enum Collective;
  return kind != bcast && kind != reduce && kind != allreduce && kind != scan && kind != exscan;
}

}  // namespace

std::size_t Workload::buffer_size(Collective kind, Rank size, std::size_t bytes) {
  if (kind == Collective::barrier) return 0;
  const std::size_t step = sizeof(double) * (has_a_block_per_rank(kind) ? size : 1);
  return std::max<std::size_t>(bytes / step, 1) * step;
}

Workload::Workload(Collective kind, Rank size, const Payload& send, const Payload& recv)
    : reducer_(Builtin::sum, predefined(Predefined::c_double)),
      call_{.kind = kind, .send = send, .recv = recv} {
  using enum Collective;
  const std::size_t block = send.size() / static_cast<std::size_t>(size);
  bounds_.push_back(0);
  for (Rank rank = 0; rank < size; ++rank) {
    send_blocks_.push_back(send.slice(bounds_.back(), block));
    recv_blocks_.push_back(recv.slice(bounds_.back(), block));
    bounds_.push_back(bounds_.back() + block);
  }
  const bool personal = kind == alltoallv || kind == alltoallw;
  if (kind == gather || kind == gatherv || kind == allgather || kind == allgatherv) {
    call_.send = send_blocks_.front();
  }
  if (kind == scatter || kind == scatterv || kind == reduce_scatter ||
      kind == reduce_scatter_block) {
    call_.recv = recv_blocks_.front();
  }
  if (personal || kind == scatterv) call_.send_blocks = send_blocks_;
  if (personal || kind == gatherv || kind == allgatherv) call_.recv_blocks = recv_blocks_;
  if (kind == reduce_scatter) call_.bounds = bounds_;
  if (is_reduction(kind)) call_.reducer = &reducer_;
}

}  // namespace minimpi
