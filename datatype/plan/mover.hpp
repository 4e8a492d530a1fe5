#pragma once

#include "datatype/plan/node.hpp"
#include "runtime/payload.hpp"

namespace minimpi {

enum class Direction : std::uint8_t { pack, unpack };

// Walks a plan's nodes and hands their inner loops to kernels. `memory` is always a node's origin.
template <Direction direction>
class Mover {
 public:
  static void whole(const Node& node, std::byte* memory, std::byte* packed) {
    if (node.child != nullptr) return copies(node, memory, 0, node.count, packed);
    if (node.form == Node::Form::run) return bytes(memory, {packed, node.size});
    parts(node, memory, 0, node.parts.size(), packed);
  }

  // The node's packed bytes from `position`, as many as `packed` holds. The children in the middle
  // go whole, and only the two at the ends are entered.
  static void range(const Node& node, std::byte* memory, std::size_t position, Bytes packed) {
    if (node.form == Node::Form::run) return bytes(memory + position, packed);
    if (node.child != nullptr) return range_of_copies(node, memory, position, packed);
    range_of_parts(node, memory, position, packed);
  }

 private:
  static constexpr bool kPacking = direction == Direction::pack;
  // How many records to move a field at a time: few enough to stay in cache.
  static constexpr std::size_t kTile = 64;
  static constexpr std::size_t kShortRow = 8;
  static constexpr std::int64_t kCacheLine = 64;

  [[gnu::noinline]] static void range_of_copies(const Node& node, std::byte* memory,
                                                std::size_t position, Bytes packed) {
    const Node& child = *node.child;
    std::size_t index = position / child.size;
    if (const std::size_t within = position % child.size; within != 0) {
      const Bytes head = packed.first(std::min(packed.size(), child.size - within));
      range(child, memory + node.offset_of_copy(index++), within, head);
      packed = packed.subspan(head.size());
    }
    const std::size_t count = packed.size() / child.size;
    if (count != 0) copies(node, memory, index, count, packed.data());
    if (const Bytes tail = packed.subspan(count * child.size); !tail.empty()) {
      range(child, memory + node.offset_of_copy(index + count), 0, tail);
    }
  }

  [[gnu::noinline]] static void range_of_parts(const Node& node, std::byte* memory,
                                               std::size_t position, Bytes packed) {
    const auto enter = [&](std::size_t part, std::size_t within, Bytes some) {
      std::byte* origin = memory + node.parts[part].offset;
      if (node.form == Node::Form::runs) return bytes(origin + within, some);
      range(*node.children[part], origin, within, some);
    };
    const std::size_t first = node.part_at(position);
    const std::size_t last = node.part_at(position + packed.size() - 1);
    if (first == last) return enter(first, position - node.start_of(first), packed);
    const Bytes head = packed.first(node.parts[first].end - position);
    enter(first, position - node.start_of(first), head);
    parts(node, memory, first + 1, last, packed.data() + head.size());
    enter(last, 0, packed.subspan(node.start_of(last) - position));
  }

  [[gnu::noinline]] static void parts(const Node& node, std::byte* memory, std::size_t first,
                                      std::size_t end, std::byte* packed) {
    if (node.form == Node::Form::runs) {
      const auto kernel = kPacking ? node.kernels->pack_runs : node.kernels->unpack_runs;
      return kernel(memory, {node.parts.data() + first, end - first}, node.start_of(first), packed);
    }
    for (std::size_t part = first; part < end; ++part) {
      whole(*node.children[part], memory + node.parts[part].offset, packed);
      packed += node.children[part]->size;
    }
  }

  // Copies of the child of a repeat or a list, from the one numbered `first`.
  static void copies(const Node& node, std::byte* memory, std::size_t first, std::size_t count,
                     std::byte* start) {
    const Node& child = *node.child;
    const Strided packed{start, static_cast<std::ptrdiff_t>(child.size)};
    if (node.form == Node::Form::list) {
      return each(node, Listed{memory + node.list_base, &node.offsets[first]}, packed, count);
    }
    const Strided places = Strided{memory, node.stride}.from(first);
    if (node.group != 0 && count >= node.group) return windows(node, places, packed, count);
    if (are_columns(child, node.stride) && child.count >= kShortRow) {
      return columns(child, places, packed, count);
    }
    each(node, places, packed, count);
  }

  template <class Places>
  static void each(const Node& node, Places places, Strided packed, std::size_t count) {
    const Node& child = *node.child;
    if (child.form == Node::Form::run) {
      return blocks(*child.block_kernels, places, packed, count, child.size);
    }
    each_nested(node, places, packed, count);
  }

  template <class Places>
  [[gnu::noinline]] static void each_nested(const Node& node, Places places, Strided packed,
                                            std::size_t count) {
    const Node& child = *node.child;
    if (is_plain_row(child) && child.count >= std::min(count, kShortRow)) {
      const Node& cell = *child.child;
      const auto size = static_cast<std::ptrdiff_t>(cell.size);
      for (; count != 0; --count) {
        blocks(*cell.block_kernels, Strided{places.next(), child.stride}, {packed.next(), size},
               child.count, cell.size);
      }
      return;
    }
    if (node.fields.empty() || count < node.fields.size()) {
      for (; count != 0; --count) whole(child, places.next(), packed.next());
      return;
    }
    // A loop over the fields of one record would branch on every size. A loop over one field of
    // many records is a kernel for that size.
    for (std::size_t done = 0; done < count; done += kTile) {
      Strided column = packed.from(done);
      for (const Field& field : node.fields) {
        blocks(*field.kernels, places.from(done) + field.offset, column,
               std::min(kTile, count - done), field.size);
        column.first += field.size;
      }
    }
  }

  [[gnu::noinline]] static void windows(const Node& node, Strided places, Strided packed,
                                        std::size_t count) {
    const std::size_t groups = count / node.group;
    const auto group = static_cast<std::ptrdiff_t>(node.group);
    const Strided here{places.first, places.stride * group};
    const Strided there{packed.first, packed.stride * group};
    kPacking ? node.permute(node.pack_windows, there, here, groups)
             : node.permute(node.unpack_windows, here, there, groups);
    if (const std::size_t done = groups * node.group; done < count) {
      each(node, places.from(done), packed.from(done), count - done);
    }
  }

  static bool is_row(const Node& node) {
    return node.form == Node::Form::repeat && node.child->form == Node::Form::run;
  }
  static bool is_plain_row(const Node& node) { return is_row(node) && node.group == 0; }

  // Whether copies of `node` this far apart share their cache lines, as a matrix's columns do.
  static bool are_columns(const Node& node, std::int64_t stride) {
    return is_row(node) && stride == static_cast<std::int64_t>(node.child->size) &&
           stride < kCacheLine;
  }

  [[gnu::noinline]] static void columns(const Node& column, Strided places, Strided packed,
                                        std::size_t count) {
    const Node& cell = *column.child;
    const Strided rows{places.first, column.stride};
    if constexpr (kPacking) {
      cell.block_kernels->transpose(packed, rows, column.count, count, cell.size);
    } else {
      cell.block_kernels->transpose(rows, packed, count, column.count, cell.size);
    }
  }

  static void blocks(const BlockKernels& kernels, Strided places, Strided packed, std::size_t count,
                     std::size_t size) {
    kPacking ? kernels.strided(packed, places, count, size)
             : kernels.strided(places, packed, count, size);
  }

  static void blocks(const BlockKernels& kernels, Listed places, Strided packed, std::size_t count,
                     std::size_t size) {
    kPacking ? kernels.gather(packed, places, count, size)
             : kernels.scatter(places, packed, count, size);
  }

  static void bytes(std::byte* memory, Bytes packed) {
    kPacking ? copy_bytes(packed.data(), memory, packed.size())
             : copy_bytes(memory, packed.data(), packed.size());
  }
};

using Packer = Mover<Direction::pack>;
using Unpacker = Mover<Direction::unpack>;

}  // namespace minimpi
