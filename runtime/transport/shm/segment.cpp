#include "runtime/transport/shm/segment.hpp"

#include <algorithm>
#include <bit>

namespace minimpi::shm {
namespace {

// The start of a channel. Its two lanes follow, each as slots and then bodies, and its two trays.
struct ChannelHead {
  struct alignas(kApart) Reader {
    std::atomic<Position> read_so_far;
  };
  std::array<Reader, 2> readers;
  Shuttle shuttle;
};

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

constexpr std::size_t kHeadSize = round_up(sizeof(ChannelHead), 4096);

std::size_t pairs_among(int ranks) { return static_cast<std::size_t>(ranks) * (ranks - 1) / 2; }

}  // namespace

Segment::Plan::Plan(int ranks) {
  const std::uint32_t sharers = std::bit_ceil(static_cast<std::uint32_t>(ranks));
  slots_per_lane = std::clamp(4096 / sharers, 64U, 512U);
  bytes_per_lane = std::clamp((4U << 20) / sharers, 32U << 10, 1U << 20);
  lane_size = slots_per_lane * sizeof(Slot) + bytes_per_lane;
  channel_size = kHeadSize + 2 * (lane_size + bytes_per_lane);
  channels_start = round_up(ranks * sizeof(Mailbox), os::kLargestPage);
  total = round_up(channels_start + pairs_among(ranks) * channel_size, os::kLargestPage);
}

std::size_t Segment::size_for(int ranks) { return Plan(ranks).total; }

Segment::Segment(const os::Descriptor& memory, int ranks)
    : plan_(ranks), mapping_(memory, plan_.total) {}

std::byte* Segment::channel(int one, int other) const {
  const std::size_t index = pairs_among(std::max(one, other)) + std::min(one, other);
  return mapping_.data() + plan_.channels_start + index * plan_.channel_size;
}

Lane Segment::lane(int writer, int reader) const {
  const std::size_t direction = writer < reader ? 0 : 1;
  std::byte* head = channel(writer, reader);
  std::byte* start = head + kHeadSize + direction * plan_.lane_size;
  return {&reinterpret_cast<ChannelHead*>(head)->readers[direction].read_so_far,
          reinterpret_cast<Slot*>(start), start + plan_.slots_per_lane * sizeof(Slot)};
}

std::array<std::byte*, 2> Segment::trays(int one, int other) const {
  std::byte* first = channel(one, other) + kHeadSize + 2 * plan_.lane_size;
  return {first, first + plan_.bytes_per_lane};
}

Shuttle& Segment::shuttle(int one, int other) const {
  return reinterpret_cast<ChannelHead*>(channel(one, other))->shuttle;
}

}  // namespace minimpi::shm
