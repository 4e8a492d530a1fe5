// Long messages in jobs so large that each peer's share of a rank's memory is small.
// ranks: 32 128
// networks: shm tcp
// labels: slow

#include <deque>
#include <vector>

#include "checked_buffer.hpp"

namespace harness {

static int rank_at(int distance) { return (rank() + size() + distance) % size(); }

static void exchange_with(const std::vector<int>& distances, BlockLayout layout) {
  const int blocks = static_cast<int>(distances.size());
  std::deque<CheckedBuffer> buffers;
  std::vector<MPI_Request> requests;
  for (int tag = 0; tag < blocks; ++tag) {
    CheckedBuffer& sent = buffers.emplace_back(layout);
    sent.fill(0, content(0, rank(), tag, layout.bytes()));
    MPI_Isend(sent.data(), sent.count(), sent.type(), rank_at(distances[tag]), tag, MPI_COMM_WORLD,
              &requests.emplace_back());
  }
  for (int tag = 0; tag < blocks; ++tag) {
    const int source = rank_at(-distances[tag]);
    CheckedBuffer& received = buffers.emplace_back(layout);
    received.expect(0, content(0, source, tag, layout.bytes()));
    MPI_Irecv(received.data(), received.count(), received.type(), source, tag, MPI_COMM_WORLD,
              &requests.emplace_back());
  }
  MPI_Waitall(2 * blocks, requests.data(), MPI_STATUSES_IGNORE);
  for (CheckedBuffer& buffer : buffers) CHECK(buffer.check_and_clear());
}

MPI_CASE(six_neighbours_exchange_long_messages) {
  exchange_with({1, -1, 4, -4, 15, -15}, {.pieces = 1, .piece_bytes = 200'001});
}

MPI_CASE(a_ring_passes_strided_messages_over_the_eager_limits) {
  exchange_with({3},
                {.pieces = 1100, .piece_bytes = 1001, .type = BlockLayout::Type::vector, .gap = 7});
}

MPI_CASE(one_rank_receives_a_long_message_from_every_other) {
  constexpr int kBytes = 250'003;
  CheckedBuffer buffer({.pieces = 1, .piece_bytes = kBytes});
  if (rank() != 0) {
    buffer.fill(0, content(1, rank(), 0, kBytes));
    MPI_Send(buffer.data(), kBytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    return;
  }
  for (int source = size() - 1; source > 0; --source) {
    MPI_Recv(buffer.data(), kBytes, MPI_BYTE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    buffer.expect(0, content(1, source, 0, kBytes));
    CHECK(buffer.check_and_clear());
  }
}

MPI_CASE(a_long_reduction_and_its_broadcast_agree_with_an_allreduce) {
  constexpr int kWords = 140'001;
  constexpr BlockLayout kLayout{.pieces = kWords, .piece_bytes = 8};
  const int root = size() - 1;
  CheckedBuffer everywhere(kLayout);
  CheckedBuffer from_root(kLayout);
  everywhere.fill(0, content(2, rank(), 0, kLayout.bytes()));
  MPI_Reduce(everywhere.data(), from_root.data(), kWords, MPI_UINT64_T, MPI_SUM, root,
             MPI_COMM_WORLD);
  MPI_Bcast(from_root.data(), kWords, MPI_UINT64_T, root, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, everywhere.data(), kWords, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  // One rank works the sum out, which takes long, and the others compare their two results.
  const std::string sum = rank() == root ? sum_of_contents(2, size(), 0, kLayout.bytes())
                                         : std::string(from_root.data(), kLayout.bytes());
  for (CheckedBuffer* buffer : {&everywhere, &from_root}) {
    buffer->expect(0, sum);
    CHECK(buffer->check_and_clear());
  }
}

}  // namespace harness
