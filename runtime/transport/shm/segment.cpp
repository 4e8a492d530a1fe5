#include "runtime/transport/shm/segment.hpp"

#include <algorithm>

#include "runtime/shared_memory.hpp"

namespace minimpi::shm {
namespace {

constexpr std::size_t whole_pages(std::size_t size) {
  return (size + os::kLargestPage - 1) / os::kLargestPage * os::kLargestPage;
}

constexpr std::size_t kBusyPairSize = whole_pages(sizeof(BusyPair));

std::size_t pairs_among(std::size_t ranks) { return ranks * (ranks - 1) / 2; }

}  // namespace

Segment::Offsets::Offsets(int ranks)
    : queues(whole_pages(sizeof(Header) + ranks * sizeof(Mailbox))),
      pools(queues + whole_pages(sizeof(Queue) * ranks * ranks)),
      busy_pairs(pools + std::size_t{kChunks} * kChunkSize * ranks),
      boards(busy_pairs + pairs_among(ranks) * kBusyPairSize),
      heap(boards + ranks * SharedMemory::kBoardSize) {}

Segment::Segment(os::Descriptor file, int ranks)
    : ranks_(ranks),
      offsets_(ranks),
      file_(std::move(file)),
      mapping_(file_, offsets_.busy_pairs) {}

os::Mapping Segment::map_busy_pair(int one, int other) const {
  const std::size_t index = pairs_among(std::max(one, other)) + std::min(one, other);
  return {file_, sizeof(BusyPair), offsets_.busy_pairs + index * kBusyPairSize};
}

}  // namespace minimpi::shm
