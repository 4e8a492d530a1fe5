#pragma once

// Reading the files that users write for minirun: host files, rank files and app files. Each
// function throws Fault::invalid_argument, naming what it cannot read.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace minimpi::launcher {

// `kind` is what to call the file, such as "host file".
std::string read_text_file(const std::string& path, std::string_view kind);

// Takes any system's line ends. An Error from `read` gains the path and the line's number.
void for_each_line(std::string_view text, std::string_view path,
                   const std::function<void(std::string_view line)>& read);

// The words before any #. Spaces around : and = carry no meaning, and are dropped.
std::vector<std::string> setting_words(std::string_view line);

// The words before any # comment, with quotes and backslashes as a shell reads them.
std::vector<std::string> shell_words(std::string_view line);

}  // namespace minimpi::launcher
