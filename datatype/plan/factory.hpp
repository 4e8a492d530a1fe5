#pragma once

#include <forward_list>

#include "datatype/plan/node.hpp"

namespace minimpi {

// Makes a plan's nodes, each in its simplest form.
class NodeFactory {
 public:
  NodeFactory(std::forward_list<Node>& nodes, InstructionSet instructions)
      : nodes_(nodes),
        kernels_(kernels_for(instructions)),
        permute_(permute_kernel_for(instructions)) {}

  Piece run(std::int64_t offset, std::size_t size);
  Piece repeat(Piece piece, std::int64_t count, std::int64_t stride);
  // Copies of `piece`, moved by `base` and each of the offsets.
  Piece list(Piece piece, std::int64_t base, std::vector<std::uint32_t> offsets);
  Piece runs(std::vector<Part> parts);
  Piece sequence(std::span<const Piece> pieces);

  // Gives the finished nodes their fields and windows.
  void add_shortcuts();

 private:
  Node& make(Node::Form form, std::size_t size, std::size_t run_count);
  Node& make_copies(Node::Form form, const Node& child, std::size_t count);

  std::forward_list<Node>& nodes_;
  const Kernels& kernels_;
  PermuteKernel permute_;
};

}  // namespace minimpi
