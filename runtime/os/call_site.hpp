#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace minimpi::os {

// An instruction of a program or a shared library, in terms that outlast the process.
struct CodeAddress {
  std::string object;  // the file's path
  std::uint64_t offset = 0;
};

// Nothing if the address is in no file.
std::optional<CodeAddress> instruction_before(const void* return_address);

// What addr2line knows of an instruction. Either part may be empty.
struct SourceLine {
  std::string function;
  std::string line;  // "ring.c:31"
};
std::vector<SourceLine> source_lines_in(const std::string& object,
                                        const std::vector<std::uint64_t>& offsets);

// For each offset, "ring.c:31" if the object has debugging information and addr2line is installed.
// Otherwise "ring+0x12a4".
std::vector<std::string> places_in(const std::string& object,
                                   const std::vector<std::uint64_t>& offsets);
// The same for one address, which may be null.
std::string place_of(const CodeAddress* address);
// What to add to a report in which some place has no source line; else nothing.
std::string_view advice_on_places(std::string_view report);

// Whether the file is this library, or one through which a program in Fortran, or with another
// MPI's ABI, calls it.
bool is_mpi_library(std::string_view path);

// Finds where the program called into this library, for those who ask at every call: it reads no
// more of the stack than it must, and asks the dynamic linker once about each return address.
class CallerFinder {
 public:
  // Null if the stack does not tell. The result lasts as long as the finder.
  const CodeAddress* find();

 private:
  // Null for a frame that is not the program's.
  const CodeAddress* caller_at(std::uintptr_t return_address);

  std::unordered_map<std::uintptr_t, std::optional<CodeAddress>> known_;
};

// Where the program called into this library. It is read from the stack when a call has begun to
// wait, so calls that do not wait pay nothing for it.
class CallSite {
 public:
  static CallSite of_this_thread();

  // The library's entry point, such as "PMPI_Recv"; empty if the stack does not tell.
  std::string function() const;
  // In the form of places_in().
  std::string place() const;

 private:
  // The index of the frame that the program called.
  int entry_frame() const;

  std::array<void*, 32> frames_{};
  int depth_ = 0;
};

}  // namespace minimpi::os
