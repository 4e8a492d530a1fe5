#include "io/representation.hpp"

#include <map>
#include <vector>

#include "datatype/constructors.hpp"
#include "datatype/derivation.hpp"
#include "datatype/external32.hpp"
#include "datatype/signature.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::io {
namespace {

class External32 final : public Representation {
 public:
  std::int64_t size_of(Predefined element) const override {
    return predefined(element).measures().external_size;
  }

  void encode(const TypedBuffer& from, std::int64_t, std::byte* to) const override {
    pack_external32(from, to);
  }

  void decode(std::byte* from, std::int64_t elements, const TypedBuffer& to) const override {
    const Datatype& type = *to.type;
    const TypedBuffer whole = to.slice(0, elements / type.measures().elements);
    unpack_external32(from, whole);
    if (whole.count == to.count) return;
    // The file ends within this instance.
    from += external32_size(whole);
    elements %= type.measures().elements;
    std::size_t done = whole.size();
    for_each_element(type, 1, [&](Predefined element, std::int64_t count) {
      count = std::min(count, elements);
      std::vector<std::byte> native(count * predefined(element).size());
      unpack_external32(from, {native.data(), count, predefined(element)});
      to.payload().write(done, native);
      from += count * size_of(element);
      done += native.size();
      elements -= count;
    });
  }
};

Integers duplicate(const Integers& list) {
  if (list.is_progression()) return Integers::progression(list.size(), list[0], list.step());
  std::vector<std::int64_t> values(list.size());
  for (std::int64_t index = 0; index < list.size(); ++index) values[index] = list[index];
  return Integers(std::span<const std::int64_t>(values));
}

// Makes a type again, from the inside out, with each element replaced by its bytes in the file.
class TypeRestater {
 public:
  explicit TypeRestater(const Representation& representation) : representation_(representation) {}

  TypeRef restate(const Datatype& type) {
    if (!known_.contains(&type)) {
      known_.emplace(&type, type.is_predefined() ? restate_element(type) : restate_derived(type));
    }
    return known_[&type];
  }

 private:
  TypeRef restate_element(const Datatype& type) const {
    const auto size = static_cast<std::int64_t>(representation_.stored_size({nullptr, 1, type}));
    return make_contiguous(size, predefined(Predefined::byte));
  }

  TypeRef restate_derived(const Datatype& type) {
    const TypeBlocks& old = type.derivation().blocks;
    TypeBlocks blocks{duplicate(old.lengths), duplicate(old.displacements), old.unit, {}};
    if (old.have_one_type()) blocks.common_type = restate(*old.common_type);
    for (const TypeRef& each : old.types) blocks.types.push_back(restate(*each));

    std::optional<Bounds> bounds;
    switch (type.derivation().recipe.combiner) {
      case Combiner::vector:
      case Combiner::indexed:
      case Combiner::indexed_block:
        blocks.unit = blocks.common_type->extent();
        break;
      case Combiner::subarray:
      case Combiner::darray:
        // One dimension of the array. Its last block is always made of plain cells.
        blocks.unit = blocks.type(blocks.count() - 1).extent();
        bounds = {0, old.unit == 0 ? 0 : checked::multiply(type.extent() / old.unit, blocks.unit)};
        break;
      case Combiner::resized:
        bounds = type.bounds();
        break;
      default:
        break;
    }
    return derive({Combiner::structure}, std::move(blocks), bounds);
  }

  const Representation& representation_;
  std::map<const Datatype*, TypeRef> known_;
};

}  // namespace

std::size_t Representation::stored_size(const TypedBuffer& buffer) const {
  std::int64_t instance = 0;
  for_each_element(*buffer.type, 1, [&](Predefined element, std::int64_t count) {
    instance = checked::add(instance, checked::multiply(count, size_of(element)));
  });
  return checked::multiply(buffer.count, instance);
}

std::int64_t Representation::elements_within(const TypedBuffer& buffer, std::size_t size) const {
  if (size == 0) return 0;
  const std::size_t instance = stored_size(buffer.slice(0, 1));
  auto elements = static_cast<std::int64_t>(size / instance) * buffer.type->measures().elements;
  auto rest = static_cast<std::int64_t>(size % instance);
  for_each_element(*buffer.type, 1, [&](Predefined element, std::int64_t count) {
    if (rest <= 0) return;
    elements += std::min(count, rest / size_of(element));
    rest -= count * size_of(element);
  });
  return elements;
}

TypeRef Representation::stored_type(const Datatype& type) const {
  return TypeRestater(*this).restate(type);
}

const Representation& external32() {
  return lasting([] { return External32(); });
}

}  // namespace minimpi::io
