#include "runtime/transport/shm/body_pool.hpp"

#include <bit>

namespace minimpi::shm {
namespace {

// Going round these lets a reader's cache drop a line before it is written again. More would only
// cost memory.
constexpr std::uint64_t kUsualChunks = 0xffff;

}  // namespace

// A reader may hold as many chunks as are left for the others, so one that stops takes only half.
bool BodyPool::has_fair_share_left(const Reader& reader) const {
  return reader.chunks_ == 0 || std::popcount(reader.chunks_) < std::popcount(free_);
}

bool BodyPool::make_room(Reader& reader, std::size_t size, bool may_grow) {
  const bool fits = used_ + size <= kChunkSize;
  const std::uint64_t allowed = may_grow ? ~std::uint64_t{0} : kUsualChunks;
  // Asking the readers costs a cache miss each, so it is put off until it matters.
  if (!exhausted_ && (!has_fair_share_left(reader) || (!fits && (free_ & kUsualChunks) == 0))) {
    reclaim();
  }
  if (!has_fair_share_left(reader) || (!fits && (free_ & allowed) == 0)) {
    exhausted_ = true;
    return false;
  }
  if (!fits) {
    current_ = static_cast<std::uint32_t>(std::countr_zero(free_));
    used_ = 0;
  }
  const std::uint64_t chunk = std::uint64_t{1} << current_;
  if ((touched_ & chunk) == 0) {
    os::populate({segment_.in_pool(owner_, current_ * kChunkSize), kChunkSize});
    touched_ |= chunk;
  }
  if (reader.chunks_ == 0) readers_.push_back(reader);
  reader.chunks_ |= chunk;
  free_ &= ~chunk;
  ++reader_counts_[current_];
  return true;
}

void BodyPool::reclaim() {
  for (Reader* next = readers_.first(); next != nullptr;) {
    Reader& reader = *std::exchange(next, readers_.after(*next));
    const std::uint32_t read = reader.read_so_far_.load(std::memory_order_acquire).in_all;
    std::uint64_t finished = 0;
    for (std::uint64_t held = reader.chunks_; held != 0; held &= held - 1) {
      const int chunk = std::countr_zero(held);
      if (static_cast<std::int32_t>(read - reader.free_at_[chunk]) >= 0) finished |= held & -held;
    }
    release(reader, finished);
  }
}

void BodyPool::release(Reader& reader, std::uint64_t chunks) {
  reader.chunks_ &= ~chunks;
  if (reader.chunks_ == 0 && reader.linked()) reader.unlink();
  for (; chunks != 0; chunks &= chunks - 1) {
    if (--reader_counts_[std::countr_zero(chunks)] == 0) free_ |= chunks & -chunks;
  }
}

}  // namespace minimpi::shm
