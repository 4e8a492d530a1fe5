#pragma once

// Pieces of minirun's messages and command lines.

#include <string>
#include <string_view>

#include "runtime/envelope.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::launcher {

// The start of `text` with control characters escaped, to be shown in a message.
std::string excerpt(std::string_view text);

std::string lower_case(std::string_view text);
// `words` are separated by spaces.
bool is_among(std::string_view word, std::string_view words);

// `word` as one word for a POSIX shell.
std::string shell_quoted(std::string_view word);

// "exited with code 3" or "was killed by SIGKILL"
std::string describe_exit(int wait_status);
// "0-3,8", from ascending numbers.
std::string describe_numbers(const std::vector<int>& numbers);
// "rank 2" or "ranks 0-3,8"
std::string describe_ranks(const std::vector<Rank>& ranks);

}  // namespace minimpi::launcher
