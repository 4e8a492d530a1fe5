#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "runtime/envelope.hpp"
#include "runtime/payload.hpp"

namespace minimpi {

// Segment `index` of a message that is cut every `size` bytes. Past the message's end it is empty.
inline Payload segment_of(const Payload& whole, std::size_t index, std::size_t size) {
  const std::size_t offset = std::min(index * size, whole.size());
  return whole.slice(offset, std::min(size, whole.size() - offset));
}

// Cuts `total` bytes into segments of whole elements. There is always at least one.
class Segments {
 public:
  // `wanted` is rounded to the nearest number of elements; 0 means one segment.
  Segments(std::size_t total, std::size_t wanted, std::size_t unit = 1)
      : total_(total), size_(total) {
    if (wanted == 0 || wanted >= total) return;
    size_ = std::max<std::size_t>((wanted + (unit - 1) / 2) / unit, 1) * unit;
    count_ = (total + size_ - 1) / size_;
  }

  std::size_t count() const { return count_; }
  std::size_t largest() const { return size_; }
  std::size_t size(std::size_t index) const { return std::min(size_, total_ - index * size_); }
  Payload of(const Payload& whole, std::size_t index) const {
    return segment_of(whole, index, size_);
  }

 private:
  std::size_t total_;
  std::size_t size_;
  std::size_t count_ = 1;
};

// Cuts a vector into consecutive parts, any of which may be empty.
class Partition {
 public:
  // Parts of whole elements, whose lengths differ by at most one.
  Partition(std::size_t total, Rank parts, std::size_t unit = 1) : parts_(parts), unit_(unit) {
    const std::size_t elements = unit <= 1 ? total : total / unit;
    shortest_ = elements / static_cast<std::size_t>(parts);
    longer_ = elements % static_cast<std::size_t>(parts);
  }
  // Part i runs from bounds[i] to bounds[i + 1].
  explicit Partition(std::span<const std::size_t> bounds)
      : parts_(static_cast<Rank>(bounds.size()) - 1), bounds_(bounds.data()) {}

  Rank parts() const { return parts_; }
  std::size_t offset(Rank part) const {
    const auto index = static_cast<std::size_t>(part);
    return bounds_ != nullptr ? bounds_[index]
                              : (index * shortest_ + std::min(index, longer_)) * unit_;
  }
  std::size_t size(Rank part) const { return offset(part + 1) - offset(part); }
  std::size_t largest() const;

  // The parts from `first` up to `last`.
  Payload of(const Payload& whole, Rank first, Rank last) const {
    return whole.slice(offset(first), offset(last) - offset(first));
  }
  Payload of(const Payload& whole, Rank part) const { return of(whole, part, part + 1); }

 private:
  Rank parts_;
  std::size_t unit_ = 1;
  std::size_t shortest_ = 0;
  std::size_t longer_ = 0;
  const std::size_t* bounds_ = nullptr;
};

// One block of data for each rank: the parts of one buffer, or a list of separate payloads. So an
// algorithm serves both a collective and its `v` form.
class Blocks {
 public:
  Blocks(const Payload& whole, const Partition& partition) : whole_(whole), partition_(partition) {}
  // The list, unless it is empty.
  Blocks(std::span<const Payload> list, const Payload& whole, const Partition& partition)
      : whole_(whole), partition_(partition), list_(list.empty() ? nullptr : list.data()) {}
  // The list, or else `whole` in `size` equal parts.
  Blocks(std::span<const Payload> list, const Payload& whole, Rank size)
      : Blocks(list, whole, Partition(whole.size(), std::max(size, 1))) {}

  Rank count() const { return partition_.parts(); }
  bool listed() const { return list_ != nullptr; }
  Payload operator[](Rank rank) const {
    return listed() ? list_[rank] : partition_.of(whole_, rank);
  }
  // Both sides of a `v` form know which of their blocks are empty, and skip those messages, unless
  // the lengths are to be checked.
  bool travels(Rank rank, bool exact_blocks) const {
    return !listed() || list_[rank].size() != 0 || exact_blocks;
  }

 private:
  friend class Bundle;

  Payload whole_;
  Partition partition_;
  const Payload* list_ = nullptr;
};

// Several blocks as one message, with no copy: `count` of them, from `first`, in steps of `stride`
// round the ring. It and the blocks stay in place until the message is done.
class Bundle final : private Layout {
 public:
  Bundle(const Blocks& blocks, Rank first, Rank count, Rank stride = 1);
  Bundle(const Bundle&) = delete;
  Bundle& operator=(const Bundle&) = delete;

  const Payload& payload() const { return payload_; }

 private:
  void pack(const std::byte* base, std::size_t offset, Bytes out) const override;
  void unpack(std::byte* base, std::size_t offset, ConstBytes in) const override;
  template <class Visit>
  void walk(std::size_t offset, std::size_t size, Visit visit) const;

  const Blocks& blocks_;
  Rank first_;
  Rank stride_;
  Payload payload_;
  // The block that the last piece ended in, and its offset in the message.
  mutable Rank current_;
  mutable std::size_t current_offset_ = 0;
};

}  // namespace minimpi
