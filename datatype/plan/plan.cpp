#include "datatype/plan/plan.hpp"

#include <cstdlib>

#include "datatype/plan/compiler.hpp"
#include "datatype/plan/mover.hpp"

namespace minimpi {
namespace {

// Whether a node is nothing but repeats around one run, with the shorter strides further in.
bool is_grid(const Node& node) {
  if (node.form != Node::Form::repeat) return false;
  const Node& child = *node.child;
  return child.form == Node::Form::run ||
         (std::abs(child.stride) <= std::abs(node.stride) && is_grid(child));
}

void copy_grid(const Node& grid, std::size_t count, std::byte* to, std::byte* from) {
  const Node& child = *grid.child;
  Strided targets{to, grid.stride};
  Strided sources{from, grid.stride};
  if (child.form == Node::Form::run)
    return child.block_kernels->strided(targets, sources, count, child.size);
  for (; count != 0; --count) copy_grid(child, child.count, targets.next(), sources.next());
}

}  // namespace

Plan::Plan(const Datatype& type, InstructionSet instructions) {
  if (type.size() == 0) return;
  NodeFactory factory(nodes_, instructions);
  instance_ = compile(type, factory);
  const auto most = static_cast<std::int64_t>(count_limit(type.measures()) - 1);
  instances_ = factory.repeat(instance_, most, type.extent()).node;
  factory.add_shortcuts();
}

void Plan::pack(const std::byte* base, std::size_t offset, Bytes out) const {
  if (out.empty()) return;
  std::byte* origin = displace(base, instance_.offset);
  if (offset == 0 && out.size() == instance_.node->size) {
    return Packer::whole(*instance_.node, origin, out.data());
  }
  Packer::range(*instances_, origin, offset, out);
}

void Plan::unpack(std::byte* base, std::size_t offset, ConstBytes in) const {
  if (in.empty()) return;
  std::byte* origin = displace(base, instance_.offset);
  // One walk serves both directions; unpacking only reads these bytes.
  const Bytes packed{const_cast<std::byte*>(in.data()), in.size()};
  if (offset == 0 && in.size() == instance_.node->size) {
    return Unpacker::whole(*instance_.node, origin, packed.data());
  }
  Unpacker::range(*instances_, origin, offset, packed);
}

bool Plan::copy_alike(const std::byte* from, std::byte* to, std::size_t size) const {
  const Node& grid = size <= instance_.node->size ? *instance_.node : *instances_;
  if (!is_grid(grid) || size % grid.child->size != 0) return false;
  copy_grid(grid, size / grid.child->size, displace(to, instance_.offset),
            displace(from, instance_.offset));
  return true;
}

StridedSegments Plan::locate(std::size_t offset) const {
  StridedSegments runs = instances_->locate(offset);
  runs.offset += instance_.offset;
  return runs;
}

StridedSegments Node::locate(std::size_t position) const {
  std::int64_t origin = 0;
  const Node* node = this;
  while (node->form != Form::run) {
    if (node->child != nullptr) {
      const std::size_t copy = position / node->child->size;
      origin += node->offset_of_copy(copy);
      position %= node->child->size;
      if (node->form == Form::repeat && node->child->form == Form::run && position == 0) {
        return {{origin, node->child->size}, node->count - copy, node->stride};
      }
      node = node->child;
      continue;
    }
    const std::size_t index = node->part_at(position);
    const Part& part = node->parts[index];
    const std::size_t within = position - node->start_of(index);
    origin += part.offset;
    if (node->form == Form::runs) {
      return {{origin + static_cast<std::int64_t>(within), part.end - position}};
    }
    position = within;
    node = node->children[index];
  }
  return {{origin + static_cast<std::int64_t>(position), node->size - position}};
}

}  // namespace minimpi
