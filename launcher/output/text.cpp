#include "launcher/output/text.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cctype>

#include "runtime/os/process.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::launcher {

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMostShown = 80;
  return printable(text.substr(0, kMostShown)) + (text.size() > kMostShown ? "..." : "");
}

std::string lower_case(std::string_view text) {
  std::string lower;
  for (const unsigned char letter : text) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

bool is_among(std::string_view word, std::string_view words) {
  return words.find(word) != words.npos && std::ranges::count(split(words, " "), word) != 0;
}

std::string shell_quoted(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string describe_exit(int wait_status) {
  if (WIFSIGNALED(wait_status)) return "was killed by " + os::signal_name(WTERMSIG(wait_status));
  return fmt::format("exited with code {}", WEXITSTATUS(wait_status));
}

std::string describe_numbers(const std::vector<int>& numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::string describe_ranks(const std::vector<Rank>& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + excerpt(describe_numbers(ranks));
}

}  // namespace minimpi::launcher
