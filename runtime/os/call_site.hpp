#pragma once

#include <array>
#include <string>

namespace minimpi::os {

// Where the program called into this library. It is read from the stack when a call has begun to
// wait, so calls that do not wait pay nothing for it.
class CallSite {
 public:
  static CallSite of_this_thread();

  // The library's entry point, such as "PMPI_Recv"; empty if the stack does not tell.
  std::string function() const;
  // "ring.c:31" if the program has debugging information and addr2line is installed. Otherwise
  // "ring+0x12a4".
  std::string place() const;

 private:
  // The index of the frame that the program called.
  int entry_frame() const;

  std::array<void*, 32> frames_{};
  int depth_ = 0;
};

}  // namespace minimpi::os
