#pragma once

#include <minimpi/join.hpp>

namespace minimpi::embed {

// Reads the "key=value" texts of minimpi_join(), which end with a null.
Options options_from_texts(const char* const* texts);

}  // namespace minimpi::embed
