#include "datatype/plan/compiler.hpp"

#include <map>

#include "datatype/derivation.hpp"
#include "datatype/plan/patterns.hpp"

namespace minimpi {
namespace {

// Lays runs and pieces end to end.
class Concatenation {
 public:
  Concatenation(NodeFactory& factory, std::int64_t expected) : factory_(factory) {
    runs_.reserve(static_cast<std::size_t>(expected));
  }

  void add_run(std::int64_t offset, std::size_t size) {
    if (runs_.empty()) {
      runs_.push_back({offset, size});
    } else if (offset == end_of_run_) {
      runs_.back().end += size;
    } else {
      runs_.push_back({offset, runs_.back().end + size});
    }
    end_of_run_ = offset + static_cast<std::int64_t>(size);
  }

  // A record dissolves into its runs, which may then fuse with their neighbours.
  void add(const Piece& piece, std::size_t most_runs) {
    const Node& node = *piece.node;
    if (node.run_count > most_runs) {
      close_runs();
      return pieces_.push_back(piece);
    }
    for (std::size_t position = 0; position < node.size;) {
      const Segment run = node.locate(position);
      add_run(piece.offset + run.offset, run.size);
      position += run.size;
    }
  }

  Piece finish() {
    close_runs();
    return factory_.sequence(pieces_);
  }

 private:
  void close_runs() {
    if (runs_.empty()) return;
    if (runs_.size() < runs_.capacity() / 2) runs_.shrink_to_fit();
    arrange_runs(factory_, std::exchange(runs_, {}), pieces_);
  }

  NodeFactory& factory_;
  std::vector<Part> runs_;
  std::int64_t end_of_run_ = 0;
  std::vector<Piece> pieces_;
};

class TypeCompiler {
 public:
  explicit TypeCompiler(NodeFactory& factory) : factory_(factory) {}

  // `length` instances, an extent apart. A type used twice is compiled once.
  Piece instances(const Datatype& type, std::int64_t length) {
    if (type.contiguous(length)) {
      return factory_.run(type.true_bounds().lower, static_cast<std::size_t>(length * type.size()));
    }
    Piece& piece = compiled_[{&type, length}];
    if (piece.node == nullptr) {
      piece =
          length == 1 ? instance(type) : factory_.repeat(instances(type, 1), length, type.extent());
    }
    return piece;
  }

  Piece instance(const Datatype& type) {
    if (type.contiguous(1)) return instances(type, 1);
    if (type.is_predefined()) return padded_pair(type);
    const TypeBlocks& blocks = type.derivation().blocks;
    if (blocks.alike()) {
      const Piece block = instances(blocks.type(0), blocks.lengths[0]);
      if (const std::optional<Piece> copies = alike_blocks(blocks, block)) return *copies;
    }
    return unlike_blocks(blocks);
  }

 private:
  // Dissolving the records of a longer list would make its plan much larger than its description.
  static constexpr std::int64_t kMostDissolved = 256;

  [[gnu::noinline]] Piece padded_pair(const Datatype& type) {
    const std::int64_t index_offset = type.measures().alignment;
    const std::int64_t value_size = type.size() - (type.true_bounds().upper - index_offset);
    return factory_.runs({{0, static_cast<std::size_t>(value_size)},
                          {index_offset, static_cast<std::size_t>(type.size())}});
  }

  [[gnu::noinline]] std::optional<Piece> alike_blocks(const TypeBlocks& blocks, Piece block) {
    const auto offset_at = [&](std::int64_t i) { return blocks.displacements[i] * blocks.unit; };
    const std::int64_t count = blocks.count();
    if (blocks.displacements.is_progression()) {
      block.offset += offset_at(0);
      return count == 1 ? block : factory_.repeat(block, count, offset_at(1) - offset_at(0));
    }
    // Fusing gives runs of many sizes, which pays only when it leaves few of them.
    if (block.node->form == Node::Form::run) {
      const auto size = static_cast<std::int64_t>(block.node->size);
      std::int64_t runs = 1;
      for (std::int64_t i = 1; i < count && runs <= count / 4; ++i) {
        runs += offset_at(i) - offset_at(i - 1) != size;
      }
      if (runs <= count / 4) return std::nullopt;
    }
    return arrange_copies(factory_, block, count, offset_at);
  }

  [[gnu::noinline]] Piece unlike_blocks(const TypeBlocks& blocks) {
    Concatenation all(factory_, blocks.count());
    const std::size_t most_runs = blocks.count() <= kMostDissolved ? Node::kMostFields : 1;
    for (std::int64_t block = 0; block < blocks.count(); ++block) {
      const Datatype& type = blocks.type(block);
      const std::int64_t length = blocks.lengths[block];
      if (length == 0 || type.size() == 0) continue;
      const std::int64_t offset = blocks.displacements[block] * blocks.unit;
      if (type.contiguous(length)) {
        all.add_run(offset + type.true_bounds().lower,
                    static_cast<std::size_t>(length * type.size()));
      } else {
        const Piece piece = instances(type, length);
        all.add({offset + piece.offset, piece.node}, most_runs);
      }
    }
    return all.finish();
  }

  NodeFactory& factory_;
  std::map<std::pair<const Datatype*, std::int64_t>, Piece> compiled_;
};

}  // namespace

Piece compile(const Datatype& type, NodeFactory& factory) {
  return TypeCompiler(factory).instance(type);
}

}  // namespace minimpi
