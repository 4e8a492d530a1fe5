#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// A Fortran string has a fixed length and is padded with blanks, where C's ends with a NUL. These
// classes are meant as temporaries in the arguments of a C call.
namespace minimpi::fortran {

enum class Blanks : std::uint8_t { strip, keep_leading };

class String {
 public:
  String(const char* text, std::size_t length, Blanks blanks = Blanks::strip);
  ~String();
  operator const char*() const { return text_.c_str(); }

 private:
  std::string text_;
};

// A string of at most `limit` characters that the call returns, cut or padded to fit the variable.
// The variable keeps its value if the limit is zero, or if the call clears `flag`.
class StringResult {
 public:
  StringResult(char* variable, std::size_t length, int limit, const int* flag = nullptr);
  ~StringResult();
  operator char*() { return text_.data(); }

 private:
  char* variable_;
  std::size_t length_;
  const int* flag_;
  std::string text_;
};

// The size of a string, passed both ways. C's counts the NUL; zero only asks for the size.
class StringSize {
 public:
  explicit StringSize(int* variable);
  ~StringSize();
  operator int*() { return &size_; }

 private:
  int* variable_;
  int size_;
};

// `count` strings that lie `stride` strings apart, and a null pointer after them.
class Strings {
 public:
  Strings(const char* first, std::size_t length, int count, int stride = 1);
  operator char**() { return pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<char*> pointers_;
};

// The arguments of `count` commands: row i of the matrix has those of command i, up to a blank one.
class Argvs {
 public:
  Argvs(const char* matrix, std::size_t length, int count);
  operator char***() { return pointers_.empty() ? nullptr : pointers_.data(); }
  char** first() { return pointers_.empty() ? nullptr : pointers_.front(); }

 private:
  std::vector<Strings> rows_;
  std::vector<char**> pointers_;
};

}  // namespace minimpi::fortran
