#include "runtime/transport/shm/segment.hpp"

#include <algorithm>

#include "runtime/shared_memory.hpp"

namespace minimpi::shm {
namespace {

constexpr std::size_t whole_pages(std::size_t size) {
  return (size + os::kLargestPage - 1) / os::kLargestPage * os::kLargestPage;
}

constexpr std::size_t kBusyPairSize = whole_pages(sizeof(BusyPair));
constexpr std::size_t kBusyPairStride = kBusyPairSize + kSwapBuffers * kSwapBufferSize;

std::size_t pairs_among(std::size_t ranks) { return ranks * (ranks - 1) / 2; }

}  // namespace

Segment::Offsets::Offsets(int ranks)
    : queues(whole_pages(sizeof(Header) + ranks * sizeof(Mailbox))),
      pools(queues + whole_pages(sizeof(Queue) * ranks * ranks)),
      busy_pairs(pools + std::size_t{kChunks} * kChunkSize * ranks),
      boards(busy_pairs + pairs_among(ranks) * kBusyPairStride),
      heap(boards + ranks * SharedMemory::kBoardSize) {}

Segment::Segment(os::Descriptor file, int ranks)
    : ranks_(ranks),
      offsets_(ranks),
      file_(std::move(file)),
      mapping_(file_, offsets_.busy_pairs) {}

std::size_t Segment::busy_pair_offset(int one, int other) const {
  const std::size_t index = pairs_among(std::max(one, other)) + std::min(one, other);
  return offsets_.busy_pairs + index * kBusyPairStride;
}

os::Mapping Segment::map_busy_pair(int one, int other) const {
  return {file_, kBusyPairSize, busy_pair_offset(one, other)};
}

os::Mapping Segment::map_swap_buffers(int one, int other) const {
  return {file_, kSwapBuffers * kSwapBufferSize, busy_pair_offset(one, other) + kBusyPairSize};
}

}  // namespace minimpi::shm
