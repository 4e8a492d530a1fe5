#pragma once

// Writing a tool's result, such as a trace, so that a failure leaves the old file as it was.

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

namespace minimpi::os {

// Writes a new file beside `path`, and renames it over the old one once it is complete. A device or
// a pipe is written directly. Throws Fault::system.
void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write);
void replace_file(const std::string& path, std::string_view contents);

// Throws now if replace_file() could not even begin, which is better than after an hour's work.
void check_replaceable(const std::string& path);

}  // namespace minimpi::os
