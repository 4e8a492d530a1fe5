#pragma once

#include <forward_list>

#include "datatype/datatype.hpp"
#include "datatype/plan/node.hpp"

namespace minimpi {

// How to move a type's data: a small graph of nodes that knows only bytes. It covers any
// number of instances and never changes, so threads may share it and any range can be asked for.
class Plan final : public Layout {
 public:
  explicit Plan(const Datatype& type, InstructionSet instructions = best_instruction_set());
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;

  void pack(const std::byte* base, std::size_t offset, Bytes out) const override;
  void unpack(std::byte* base, std::size_t offset, ConstBytes in) const override;
  bool copy_alike(const std::byte* from, std::byte* to, std::size_t size) const override;

  // The rest of the run that holds this packed byte, and some that follow it evenly.
  StridedSegments locate(std::size_t offset) const;

  const Piece& instance() const { return instance_; }

 private:
  std::forward_list<Node> nodes_;
  Piece instance_;
  const Node* instances_ = nullptr;  // as many as fit the address space
};

}  // namespace minimpi
