#pragma once

#include <vector>

#include "io/view.hpp"

namespace minimpi::io {

// Where some of one rank's bytes lie within one range of a file, in a form that can be sent. A
// regular pattern takes one entry, however many runs it has. As a Layout, it moves a message
// straight between the transport and a buffer that mirrors the range.
class RunList final : public Layout {
 public:
  // `count` runs of `size` bytes, `stride` apart. Offsets count from the start of the range.
  struct Entry {
    std::uint32_t offset;
    std::uint32_t size;
    std::uint32_t stride;
    std::uint32_t count;
    std::uint32_t packed_end;  // the bytes in this entry and all before it
  };

  RunList() = default;
  // Lists positions of an ascending view, which lie within 4 GiB from `origin`.
  RunList(const View& view, Position position, std::size_t size, Offset origin);

  std::size_t packed_size() const { return entries.empty() ? 0 : entries.back().packed_end; }
  // How many of its bytes lie before this offset.
  std::size_t count_before(std::size_t limit) const;

  void pack(const std::byte* base, std::size_t offset, Bytes out) const override;
  void unpack(std::byte* base, std::size_t offset, ConstBytes in) const override;

  std::vector<Entry> entries;

 private:
  void copy(bool packing, std::byte* base, std::size_t offset, Bytes packed) const;
};

// Both take some lists, none of them empty, which may overlap.
Range hull_of(std::span<const RunList* const> lists);
// The ranges that they cover between them, in order and as long as can be.
std::vector<Range> covered_ranges(std::span<const RunList* const> lists);

}  // namespace minimpi::io
