#pragma once

#include "datatype/plan/node.hpp"
#include "runtime/payload.hpp"

namespace minimpi {

enum class Direction : std::uint8_t { pack, unpack };

// Walks a plan's nodes and hands their inner loops to kernels. `memory` is always a node's origin.
template <Direction direction>
class Mover {
 public:
  explicit Mover(const Kernels& kernels) : kernels_(kernels) {}

  void whole(const Node& node, std::byte* memory, std::byte* packed) const {
    if (node.child != nullptr) return copies(node, memory, 0, node.count, packed);
    if (node.form == Node::Form::run) return bytes(memory, {packed, node.size});
    parts(node, memory, 0, node.parts.size(), packed);
  }

  // The node's packed bytes from `position`, as many as `packed` holds. The children in the middle
  // go whole, and only the two at the ends are entered.
  void range(const Node& node, std::byte* memory, std::size_t position, Bytes packed) const {
    if (node.form == Node::Form::run) return bytes(memory + position, packed);
    if (node.child != nullptr) return range_of_copies(node, memory, position, packed);
    range_of_parts(node, memory, position, packed);
  }

 private:
  static constexpr bool kPacking = direction == Direction::pack;
  // How many records to move a field or a window at a time: few enough to stay in cache.
  static constexpr std::size_t kTile = 64;
  static constexpr std::int64_t kCacheLine = 64;

  void range_of_copies(const Node& node, std::byte* memory, std::size_t position,
                       Bytes packed) const {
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

  void range_of_parts(const Node& node, std::byte* memory, std::size_t position,
                      Bytes packed) const {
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

  void parts(const Node& node, std::byte* memory, std::size_t first, std::size_t end,
             std::byte* packed) const {
    if (node.form == Node::Form::runs) {
      const auto kernel = kPacking ? kernels_.pack_runs : kernels_.unpack_runs;
      return kernel(memory, {node.parts.data() + first, end - first}, node.start_of(first), packed);
    }
    for (std::size_t part = first; part < end; ++part) {
      whole(*node.children[part], memory + node.parts[part].offset, packed);
      packed += node.children[part]->size;
    }
  }

  // Copies of the child of a repeat or a list, from the one numbered `first`.
  void copies(const Node& node, std::byte* memory, std::size_t first, std::size_t count,
              std::byte* start) const {
    const Node& child = *node.child;
    const Strided packed{start, static_cast<std::ptrdiff_t>(child.size)};
    if (node.form == Node::Form::list) {
      return each(node, Listed{memory + node.list_base, &node.offsets[first]}, packed, count);
    }
    const Strided places = Strided{memory, node.stride}.from(first);
    if (!node.windows.empty() && count >= node.group) return windows(node, places, packed, count);
    if (node.fields.empty() && are_columns(child, node.stride)) {
      return columns(child, places, packed, count);
    }
    each(node, places, packed, count);
  }

  template <class Places>
  void each(const Node& node, Places places, Strided packed, std::size_t count) const {
    const Node& child = *node.child;
    if (child.form == Node::Form::run) {
      return blocks(*child.kernels, places, packed, count, child.size);
    }
    each_nested(node, places, packed, count);
  }

  template <class Places>
  [[gnu::noinline]] void each_nested(const Node& node, Places places, Strided packed,
                                     std::size_t count) const {
    if (node.fields.empty() || count < node.fields.size()) {
      for (std::size_t i = 0; i < count; ++i) whole(*node.child, places[i], packed[i]);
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

  [[gnu::noinline]] void windows(const Node& node, Strided places, Strided packed,
                                 std::size_t count) const {
    const std::size_t groups = count / node.group;
    const std::size_t tile = node.windows.size() == 1 ? groups : kTile;
    const auto group = static_cast<std::ptrdiff_t>(node.group);
    for (std::size_t done = 0; done < groups; done += tile) {
      const Strided here{places[done * node.group], places.stride * group};
      const Strided there{packed[done * node.group], packed.stride * group};
      const std::size_t some = std::min(tile, groups - done);
      for (const Window& window : node.windows) {
        if constexpr (kPacking) {
          node.permute(window.pack, there + window.start, here + window.offset, some);
        } else {
          node.permute(window.unpack, here + window.offset, there + window.start, some);
        }
      }
    }
    if (const std::size_t done = groups * node.group; done < count) {
      each(node, places.from(done), packed.from(done), count - done);
    }
  }

  // Whether copies of `node` this far apart share their cache lines, as a matrix's columns do.
  static bool are_columns(const Node& node, std::int64_t stride) {
    return node.form == Node::Form::repeat && node.child->form == Node::Form::run &&
           stride == static_cast<std::int64_t>(node.child->size) && stride < kCacheLine;
  }

  [[gnu::noinline]] static void columns(const Node& column, Strided places, Strided packed,
                                        std::size_t count) {
    const Node& cell = *column.child;
    const Strided rows{places.first, column.stride};
    if constexpr (kPacking) {
      cell.kernels->transpose(packed, rows, column.count, count, cell.size);
    } else {
      cell.kernels->transpose(rows, packed, count, column.count, cell.size);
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

  const Kernels& kernels_;
};

}  // namespace minimpi
