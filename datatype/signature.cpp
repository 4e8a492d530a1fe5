#include "datatype/signature.hpp"

#include "datatype/checked.hpp"
#include "datatype/derivation.hpp"

namespace minimpi {
namespace {

using Measure = std::int64_t Measures::*;

// Walks `amount` of one measure into a message, and says how much of the other that was.
std::optional<std::int64_t> convert_measure(const Datatype& outer, std::int64_t amount,
                                            Measure from, Measure to) {
  if (outer.size() == 0) return 0;
  std::int64_t result = 0;
  // Passes whole instances, and says whether one of the `available` is left to go into.
  const auto stops_in = [&](const Datatype& type, std::int64_t available) {
    const Measures& one = type.measures();
    if (one.size == 0) return false;
    const std::int64_t whole = std::min(available, amount / (one.*from));
    amount -= whole * (one.*from);
    result = checked::add(result, checked::multiply(whole, one.*to));
    return whole < available;
  };

  const Datatype* type = &outer;
  stops_in(*type, kAnyCount);
  while (amount != 0 && !type->is_predefined()) {
    const TypeBlocks& blocks = type->derivation().blocks;
    std::int64_t block = 0;
    if (blocks.have_one_type()) {
      stops_in(blocks.type(0), kAnyCount);
    } else {
      while (!stops_in(blocks.type(block), blocks.lengths[block])) ++block;
    }
    type = &blocks.type(block);
  }
  if (amount != 0) {
    if (const auto& pair = facts_of(type->name()).pair) stops_in(predefined(pair->value), 1);
  }
  return amount == 0 ? std::optional{result} : std::nullopt;
}

}  // namespace

void for_each_element(const Datatype& type, std::int64_t count,
                      const std::function<void(Predefined, std::int64_t)>& visit) {
  if (count == 0 || type.size() == 0) return;
  if (const std::optional<Predefined>& element = type.measures().element) {
    const std::int64_t total = count * type.measures().elements;
    const auto& pair = facts_of(*element).pair;
    if (!pair) return visit(*element, total);
    for (std::int64_t i = 0; i < total; ++i) visit(i % 2 == 0 ? pair->value : pair->index, 1);
    return;
  }
  const TypeBlocks& blocks = type.derivation().blocks;
  for (std::int64_t instance = 0; instance < count; ++instance) {
    for (std::int64_t block = 0; block < blocks.count(); ++block) {
      for_each_element(blocks.type(block), blocks.lengths[block], visit);
    }
  }
}

std::optional<std::int64_t> elements_in(const Datatype& type, std::int64_t bytes) {
  return convert_measure(type, bytes, &Measures::size, &Measures::elements);
}

std::int64_t bytes_of_elements(const Datatype& type, std::int64_t elements) {
  return convert_measure(type, elements, &Measures::elements, &Measures::size).value_or(0);
}

}  // namespace minimpi
