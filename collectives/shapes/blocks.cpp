#include "collectives/shapes/blocks.hpp"

#include "collectives/shapes/tree.hpp"

namespace minimpi {

std::size_t Partition::largest() const {
  if (bounds_ == nullptr) return size(0);
  std::size_t most = 0;
  for (Rank part = 0; part < parts_; ++part) most = std::max(most, size(part));
  return most;
}

Bundle::Bundle(const Blocks& blocks, Rank first, Rank count, Rank stride)
    : blocks_(blocks), first_(first), stride_(stride), current_(first) {
  if (!blocks.listed() && stride == 1 && first + count <= blocks.count()) {
    payload_ = blocks.partition_.of(blocks.whole_, first, first + count);
    return;
  }
  // A transport moves a plain run of memory with the fewest copies, so look for one.
  bool plain = true;
  Rank rank = first;
  for (Rank i = 0; i < count; ++i, rank = wrap(rank + stride, blocks.count())) {
    const Payload block = blocks[rank];
    if (block.size() == 0) continue;
    if (payload_.size() == 0) {
      payload_ = block;
      continue;
    }
    plain = plain && payload_.contiguous() && block.contiguous() &&
            block.data() == payload_.data() + payload_.size();
    payload_ = payload_.slice(0, payload_.size() + block.size());
  }
  if (!plain) payload_ = {nullptr, payload_.size(), *this};
}

// Calls visit(block, offset in the block, offset in the piece, length) for each part of a piece.
template <class Visit>
void Bundle::walk(std::size_t offset, std::size_t size, Visit visit) const {
  if (offset < current_offset_) {
    current_ = first_;
    current_offset_ = 0;
  }
  for (std::size_t done = 0; done < size;) {
    const Payload block = blocks_[current_];
    const std::size_t within = offset + done - current_offset_;
    if (within >= block.size()) {
      current_offset_ += block.size();
      current_ = wrap(current_ + stride_, blocks_.count());
      continue;
    }
    const std::size_t length = std::min(size - done, block.size() - within);
    visit(block, within, done, length);
    done += length;
  }
}

void Bundle::pack(const std::byte*, std::size_t offset, Bytes out) const {
  walk(offset, out.size(), [&](const Payload& block, auto within, auto done, auto length) {
    block.read(within, out.subspan(done, length));
  });
}

void Bundle::unpack(std::byte*, std::size_t offset, ConstBytes in) const {
  walk(offset, in.size(), [&](const Payload& block, auto within, auto done, auto length) {
    block.write(within, in.subspan(done, length));
  });
}

}  // namespace minimpi
