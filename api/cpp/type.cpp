#include <minimpi/type.hpp>

#include "datatype/constructors.hpp"
#include "runtime/error.hpp"

namespace minimpi {

Type::Type(const Datatype& type, std::size_t packed_element_size)
    : type_(&type, [held = TypeRef(type)](const Datatype*) {}),
      packed_element_size_(packed_element_size) {}

Type Type::bytes(std::size_t count) {
  return Type(*make_contiguous(static_cast<std::int64_t>(count), predefined(Predefined::byte)));
}

Type Type::strided(std::int64_t count, std::int64_t length, std::int64_t stride) const {
  return Type(*make_vector(count, length, stride, *type_), packed_element_size_);
}

Type Type::indexed(const std::vector<std::int64_t>& lengths,
                   const std::vector<std::int64_t>& offsets) const {
  if (lengths.size() != offsets.size()) {
    fail(Fault::invalid_count, "there are {} lengths and {} offsets", lengths.size(),
         offsets.size());
  }
  return Type(*make_indexed(Integers(lengths), Integers(offsets), *type_), packed_element_size_);
}

Type Type::subarray(const std::vector<Slab>& dimensions) const {
  std::vector<SubarrayAxis> axes;
  for (const Slab& slab : dimensions) axes.push_back({slab.size, slab.count, slab.start});
  return Type(*make_subarray(axes, ArrayOrder::c, *type_), packed_element_size_);
}

Type Type::with_extent(std::int64_t bytes) const {
  return Type(*make_resized(*type_, 0, bytes), packed_element_size_);
}

std::size_t Type::size() const { return static_cast<std::size_t>(type_->size()); }

Payload Type::place(const Payload& memory, std::int64_t count) const {
  type_->commit();
  type_->check_count(count);
  const TypedBuffer buffer(memory.data(), count, *type_);
  const Bounds footprint = buffer.footprint();
  if (footprint.lower < 0 || std::cmp_greater(footprint.upper, memory.size())) {
    fail(Fault::invalid_buffer, "the view reaches from byte {} to byte {} of {} bytes of memory",
         footprint.lower, footprint.upper, memory.size());
  }
  return buffer.payload();
}

}  // namespace minimpi
