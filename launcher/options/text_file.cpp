#include "launcher/options/text_file.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "runtime/error.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::launcher {

std::string read_text_file(const std::string& path, std::string_view kind) {
  constexpr std::size_t kMostBytes = std::size_t{16} << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char letter = 0; text.size() <= kMostBytes && file.get(letter);) text += letter;
  if (text.size() > kMostBytes) {
    fail(Fault::invalid_argument, "{} {} is over {} MiB", kind, path, kMostBytes >> 20);
  }
  if (!file.eof()) {
    fail(Fault::invalid_argument, "cannot read {} {}: {}", kind, path, std::strerror(errno));
  }
  return text;
}

void for_each_line(std::string_view text, std::string_view path,
                   const std::function<void(std::string_view)>& read) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != text.npos) {
    fail(Fault::invalid_argument, "{} is not plain text; if it is UTF-16, save it as UTF-8", path);
  }
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
    try {
      read(line);
    } catch (const Error& error) {
      fail(Fault::invalid_argument, "{}, line {}: {}", path, number, error.what());
    }
  }
}

std::vector<std::string> setting_words(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view word : split(line.substr(0, line.find('#')), " \t")) {
    const bool continues = !words.empty() && !words.back().ends_with("::") &&
                           (words.back().ends_with('=') || words.back().ends_with(':') ||
                            word.starts_with('=') || word.starts_with(':'));
    (continues ? words.back() : words.emplace_back()) += word;
  }
  return words;
}

std::vector<std::string> shell_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!in_word && letter == '#') break;
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = letter == '\\' && at + 1 < line.size() &&
                         (quote == 0 || (quote == '"' && std::strchr("\"\\", line[at + 1])));
    if (escapes) {
      words.back() += line[++at];
    } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) fail(Fault::invalid_argument, "a {} is never closed", quote);
  return words;
}

}  // namespace minimpi::launcher
