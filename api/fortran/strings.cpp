#include "api/fortran/strings.hpp"

#include <algorithm>
#include <climits>
#include <string_view>

#include "api/fortran/abi.hpp"

namespace minimpi::fortran {
namespace {

std::string_view trim(const char* first, std::size_t length, Blanks blanks = Blanks::strip) {
  std::string_view text(first, length);
  while (text.ends_with(' ')) text.remove_suffix(1);
  while (blanks == Blanks::strip && text.starts_with(' ')) text.remove_prefix(1);
  return text;
}

}  // namespace

String::String(const char* text, std::size_t length, Blanks blanks)
    : text_(trim(text, length, blanks)) {}

String::~String() = default;

// Whatever limit a program gives, no result is longer than the library's version.
StringResult::StringResult(char* variable, std::size_t length, int limit, const int* flag)
    : variable_(variable),
      length_(limit > 0 ? length : 0),
      flag_(flag),
      text_(std::clamp(limit, 0, MPI_MAX_LIBRARY_VERSION_STRING) + 1, '\0') {}

StringResult::~StringResult() {
  if (flag_ != nullptr && *flag_ == 0) return;
  const std::size_t copied = std::string_view(text_.c_str()).copy(variable_, length_);
  std::fill(variable_ + copied, variable_ + length_, ' ');
}

StringSize::StringSize(int* variable)
    : variable_(variable),
      size_(*variable > 0 && *variable < INT_MAX ? *variable + 1 : *variable) {}

StringSize::~StringSize() {
  if (size_ > 0) *variable_ = size_ - 1;
}

Strings::Strings(const char* first, std::size_t length, int count, int stride) {
  for (int i = 0; i < count; ++i, first += length * stride)
    texts_.emplace_back(trim(first, length));
  for (std::string& text : texts_) pointers_.push_back(text.data());
  pointers_.push_back(nullptr);
}

Argvs::Argvs(const char* matrix, std::size_t length, int count) {
  if (is_null_argv(matrix)) return;
  for (int row = 0; row < count; ++row) {
    const char* first = matrix + length * row;
    int words = 0;
    while (!trim(first + length * count * words, length).empty()) ++words;
    rows_.emplace_back(first, length, words, count);
  }
  for (Strings& row : rows_) pointers_.push_back(row);
}

}  // namespace minimpi::fortran
