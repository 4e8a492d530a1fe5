#pragma once

#include <algorithm>
#include <vector>

#include "datatype/plan/kernels.hpp"

namespace minimpi {

// A run of memory, relative to some origin.
struct Segment {
  std::int64_t offset;
  std::size_t size;
};

// A run, and any others of its size that follow it evenly: `count` in all, `stride` apart.
struct StridedSegments : Segment {
  std::size_t count = 1;
  std::int64_t stride = 0;
};

// One run of a record.
struct Field : Segment {
  const BlockKernels* kernels;
};

// A step of a plan: it maps `size` packed bytes, never none, onto memory. Its origin is where the
// first of them lies. Nodes are shared, so a plan is no larger than the type's description.
struct Node {
  enum class Form : std::uint8_t {
    run,       // contiguous bytes
    repeat,    // `count` copies of `child`, `stride` apart
    list,      // `count` copies of `child`, at `list_base` + `offsets`
    runs,      // contiguous `parts` of any sizes
    sequence,  // `parts`, each laid out by one of `children`
  };

  // A node with at most this many runs is a record.
  static constexpr std::size_t kMostFields = 16;

  Node(Form shape, std::size_t bytes, std::size_t runs, const Kernels& movers)
      : form(shape), size(bytes), run_count(runs), kernels(&movers) {}

  // The part that holds this packed byte.
  std::size_t part_at(std::size_t position) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(parts, position, {}, &Part::end) -
                                    parts.begin());
  }
  std::size_t start_of(std::size_t part) const { return part == 0 ? 0 : parts[part - 1].end; }
  std::int64_t offset_of_copy(std::size_t index) const {
    return form == Form::repeat ? static_cast<std::int64_t>(index) * stride
                                : list_base + offsets[index];
  }

  // The rest of the run that holds this packed byte, and some that follow it evenly.
  StridedSegments locate(std::size_t position) const;

  Form form;
  std::size_t size;
  std::size_t run_count;
  const BlockKernels* block_kernels = nullptr;  // of a run
  const Kernels* kernels;

  const Node* child = nullptr;
  std::size_t count = 0;
  std::int64_t stride = 0;
  std::int64_t list_base = 0;
  std::vector<std::uint32_t> offsets;

  std::vector<Part> parts;
  std::vector<const Node*> children;

  // Shortcuts for moving many copies of a small child, where there are any: its runs, one by one;
  // or permutations, each of one window of memory, that between them cover `group` copies.
  std::vector<Field> fields;
  std::vector<Permutation> pack_windows;
  std::vector<Permutation> unpack_windows;
  std::size_t group = 0;
  PermuteKernel permute = nullptr;
};

// A node, and where its origin lies. An empty type has no node.
struct Piece {
  std::int64_t offset = 0;
  const Node* node = nullptr;
};

}  // namespace minimpi
