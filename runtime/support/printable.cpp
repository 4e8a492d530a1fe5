#include "runtime/support/printable.hpp"

#include <fmt/core.h>

#include <bit>

namespace minimpi {
namespace {

// The length of the UTF-8 character that starts `text`; 0 for a control character or a stray byte.
std::size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return first >= ' ' && first <= '~' ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = first & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  // Below these, a character is a control (U+0080 to U+009F), or is written with too many bytes.
  constexpr char32_t kLeastByLength[] = {0, 0, 0xa0, 0x800, 0x10000};
  return code >= kLeastByLength[length] ? length : 0;
}

std::string escape_controls(std::string_view text, bool keep_line_breaks) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length =
        keep_line_breaks && text.front() == '\n' ? 1 : printable_length(text);
    if (length == 0) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    shown += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return shown;
}

}  // namespace

std::string printable(std::string_view text) { return escape_controls(text, false); }

std::string printable_lines(std::string_view text) { return escape_controls(text, true); }

}  // namespace minimpi
