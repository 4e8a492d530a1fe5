#pragma once

// Text for reports. A name that a user chose may hold bytes that a terminal would obey.

#include <string>
#include <string_view>

namespace minimpi {

// `text` with "\x1b" and the like in place of control characters and of bytes that are not UTF-8.
std::string printable(std::string_view text);
// The same for a message of several lines, whose line breaks stay.
std::string printable_lines(std::string_view text);

}  // namespace minimpi
