#include "datatype/interpreter.hpp"

#include "datatype/derivation.hpp"

namespace minimpi {
namespace {

// Calls `visit` for each block of a derived type's instances that is one run or is predefined.
template <class Visit>
void for_each_leaf(const TypedBuffer& buffer, Visit& visit) {
  const TypeBlocks& blocks = buffer.type->derivation().blocks;
  for (std::int64_t instance = 0; instance < buffer.count; ++instance) {
    const std::byte* origin = buffer.slice(instance, 1).address;
    for (std::int64_t block = 0; block < blocks.count(); ++block) {
      const std::int64_t length = blocks.lengths[block];
      if (length == 0) continue;
      const TypedBuffer part{displace(origin, blocks.displacements[block] * blocks.unit), length,
                             blocks.type(block)};
      if (part.contiguous() || part.type->is_predefined()) {
        visit(part.payload());
      } else {
        for_each_leaf(part, visit);
      }
    }
  }
}

}  // namespace

// None if the range cuts an instance or has too many runs.
std::int64_t Interpreter::instances_to_interpret(std::size_t offset, std::size_t size) const {
  const auto bytes = static_cast<std::int64_t>(size);
  if (offset != 0 || bytes % type_.size() != 0) return 0;
  const std::int64_t instances = bytes / type_.size();
  const std::int64_t left =
      runs_left_.load(std::memory_order_relaxed) - instances * type_.measures().runs;
  if (left < 0) return 0;
  // If threads race here, the plan merely comes a little later.
  runs_left_.store(left, std::memory_order_relaxed);
  return instances;
}

void Interpreter::pack(const std::byte* base, std::size_t offset, Bytes out) const {
  const std::int64_t instances = instances_to_interpret(offset, out.size());
  if (instances == 0) return type_.plan().pack(base, offset, out);
  auto read = [next = out.data()](const Payload& leaf) mutable {
    leaf.read(0, {std::exchange(next, next + leaf.size()), leaf.size()});
  };
  for_each_leaf({base, instances, type_}, read);
}

void Interpreter::unpack(std::byte* base, std::size_t offset, ConstBytes in) const {
  const std::int64_t instances = instances_to_interpret(offset, in.size());
  if (instances == 0) return type_.plan().unpack(base, offset, in);
  auto write = [next = in.data()](const Payload& leaf) mutable {
    leaf.write(0, {std::exchange(next, next + leaf.size()), leaf.size()});
  };
  for_each_leaf({base, instances, type_}, write);
}

bool Interpreter::copy_alike(const std::byte* from, std::byte* to, std::size_t size) const {
  return type_.plan().copy_alike(from, to, size);
}

}  // namespace minimpi
