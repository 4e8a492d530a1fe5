#pragma once

#include <string>

#include "datatype/datatype.hpp"

namespace minimpi {

// A type's measures, how it was made and, once it is committed, its plan: indented lines for a
// person to read. Long lists and deep nesting are cut short.
std::string dump(const Datatype& type);

}  // namespace minimpi
