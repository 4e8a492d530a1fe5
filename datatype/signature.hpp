#pragma once

#include <functional>
#include <optional>

#include "datatype/datatype.hpp"

// A type's signature: its predefined elements in packing order, wherever they lie. Here a pair is
// its value and its index.
namespace minimpi {

// Calls `visit(element, how_many)` for the stretches of equal elements in `count` instances.
void for_each_element(const Datatype& type, std::int64_t count,
                      const std::function<void(Predefined, std::int64_t)>& visit);

// The elements in the first `bytes` of a message, unless these end inside one.
std::optional<std::int64_t> elements_in(const Datatype& type, std::int64_t bytes);

// The bytes that the first `elements` of a message take.
std::int64_t bytes_of_elements(const Datatype& type, std::int64_t elements);

}  // namespace minimpi
