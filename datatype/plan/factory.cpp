#include "datatype/plan/factory.hpp"

#include <bit>

namespace minimpi {
namespace {

// Field by field is no faster for a record larger than this.
constexpr std::size_t kLargestRecord = 512;
// A window costs about as much as this many plain moves.
constexpr std::size_t kMovesPerWindow = 3;
// Fewer moves than this in all are not worth setting windows up for.
constexpr std::size_t kLeastMoves = 16;
constexpr auto kWindowWidth = static_cast<std::int64_t>(Permutation::kWidth);

// The runs of a node that is a record, in packing order.
std::span<const Field> list_fields(const Node& record, const Kernels& kernels,
                                   std::span<Field> room) {
  std::size_t count = 0;
  for (std::size_t position = 0; position < record.size; position += room[count++].size) {
    const Segment run = record.locate(position);
    room[count] = {run, &kernels.for_size(run.size)};
  }
  return room.first(count);
}

// The memory that some runs reach over, and their bytes.
struct Reach {
  Reach with(const Segment& run) const {
    const std::int64_t end = run.offset + static_cast<std::int64_t>(run.size);
    if (size == 0) return {run.offset, end, run.size};
    return {std::min(lower, run.offset), std::max(upper, end), size + run.size};
  }
  bool fits_window() const { return upper - lower <= kWindowWidth && size <= Permutation::kWidth; }

  std::int64_t lower = 0;
  std::int64_t upper = 0;
  std::size_t size = 0;
};

std::uint64_t low_bits(std::size_t count) {
  return ~std::uint64_t{0} >> (Permutation::kWidth - count);
}

// Adds the window for some runs whose memory starts at `offset`, and whose packed bytes at `start`.
void add_window(Node& repeat, std::span<const Segment> runs, std::int64_t offset,
                std::ptrdiff_t start) {
  Permutation pack{offset, start};
  Permutation unpack{start, offset};
  std::size_t packed = 0;
  for (const Segment& run : runs) {
    const auto place = static_cast<std::size_t>(run.offset - offset);
    pack.from_mask |= low_bits(run.size) << place;
    for (std::size_t i = 0; i < run.size; ++i, ++packed) {
      pack.source[packed] = static_cast<std::uint8_t>(place + i);
      unpack.source[place + i] = static_cast<std::uint8_t>(packed);
    }
  }
  unpack.to_mask = pack.from_mask;
  unpack.from_mask = pack.to_mask = low_bits(packed);
  repeat.pack_windows.push_back(pack);
  repeat.unpack_windows.push_back(unpack);
}

// Covers the copies of a record with windows, if that takes fewer steps than moving each run.
void add_windows(Node& repeat, std::span<const Field> record) {
  Reach one;
  std::size_t moves = 0;
  for (const Field& field : record) {
    if (field.size > Permutation::kWidth) return;
    one = one.with(field);
    moves += std::has_single_bit(field.size) ? 1 : 2;
  }
  std::size_t group = 1;
  if (one.fits_window() && repeat.stride != 0 && std::abs(repeat.stride) < kWindowWidth) {
    const std::int64_t room = kWindowWidth - (one.upper - one.lower);
    group = std::min({static_cast<std::size_t>(room / std::abs(repeat.stride)) + 1,
                      Permutation::kWidth / one.size, repeat.count});
  }
  if (group * moves < kMovesPerWindow || repeat.count * moves < kLeastMoves) return;

  std::array<Segment, Permutation::kWidth> runs;
  std::size_t held = 0;
  std::ptrdiff_t start = 0;
  Reach reach;
  const auto close_window = [&] {
    add_window(repeat, {runs.data(), held}, reach.lower, start);
    start += static_cast<std::ptrdiff_t>(reach.size);
    held = 0;
    reach = {};
  };
  for (std::size_t copy = 0; copy < group; ++copy) {
    for (const Field& field : record) {
      const Segment run{repeat.offset_of_copy(copy) + field.offset, field.size};
      if (!reach.with(run).fits_window()) close_window();
      reach = reach.with(run);
      runs[held++] = run;
    }
  }
  close_window();
  if (group * moves >= kMovesPerWindow * repeat.pack_windows.size()) repeat.group = group;
}

}  // namespace

Node& NodeFactory::make(Node::Form form, std::size_t size, std::size_t run_count) {
  return nodes_.emplace_front(form, size, run_count, kernels_);
}

Node& NodeFactory::make_copies(Node::Form form, const Node& child, std::size_t count) {
  Node& node = make(form, count * child.size, count * child.run_count);
  node.child = &child;
  node.count = count;
  return node;
}

Piece NodeFactory::run(std::int64_t offset, std::size_t size) {
  Node& node = make(Node::Form::run, size, 1);
  node.block_kernels = &kernels_.for_size(size);
  return {offset, &node};
}

Piece NodeFactory::repeat(Piece piece, std::int64_t count, std::int64_t stride) {
  if (count == 1) return piece;
  const Node* child = piece.node;
  auto copies = static_cast<std::size_t>(count);
  if (child->form == Node::Form::run && stride == static_cast<std::int64_t>(child->size)) {
    return run(piece.offset, copies * child->size);
  }
  // A repeat that carries on where its inner one stops is one longer repeat.
  std::int64_t inner_span = 0;
  if (child->form == Node::Form::repeat &&
      !__builtin_mul_overflow(child->count, child->stride, &inner_span) && inner_span == stride) {
    copies *= child->count;
    stride = child->stride;
    child = child->child;
  }
  Node& node = make_copies(Node::Form::repeat, *child, copies);
  node.stride = stride;
  return {piece.offset, &node};
}

Piece NodeFactory::list(Piece piece, std::int64_t base, std::vector<std::uint32_t> offsets) {
  Node& node = make_copies(Node::Form::list, *piece.node, offsets.size());
  node.offsets = std::move(offsets);
  node.list_base = -std::int64_t{node.offsets.front()};
  return {piece.offset + base + node.offsets.front(), &node};
}

Piece NodeFactory::runs(std::vector<Part> parts) {
  const std::int64_t origin = parts.front().offset;
  if (parts.size() == 1) return run(origin, parts.front().end);
  Node& node = make(Node::Form::runs, parts.back().end, parts.size());
  node.parts = std::move(parts);
  for (Part& part : node.parts) part.offset -= origin;
  return {origin, &node};
}

Piece NodeFactory::sequence(std::span<const Piece> pieces) {
  if (pieces.size() == 1) return pieces.front();
  Node& node = make(Node::Form::sequence, 0, 0);
  node.parts.reserve(pieces.size());
  node.children.reserve(pieces.size());
  for (const Piece& piece : pieces) {
    node.size += piece.node->size;
    node.run_count += piece.node->run_count;
    node.parts.push_back({piece.offset - pieces.front().offset, node.size});
    node.children.push_back(piece.node);
  }
  return {pieces.front().offset, &node};
}

void NodeFactory::add_shortcuts() {
  for (Node& node : nodes_) {
    const Node* child = node.child;
    if (child == nullptr || child->run_count > Node::kMostFields || child->size > kLargestRecord) {
      continue;
    }
    std::array<Field, Node::kMostFields> room;
    const std::span<const Field> fields = list_fields(*child, kernels_, room);
    if (child->form != Node::Form::run) node.fields.assign(fields.begin(), fields.end());
    node.permute = permute_;
    if (node.form == Node::Form::repeat && node.permute != nullptr) add_windows(node, fields);
  }
}

}  // namespace minimpi
