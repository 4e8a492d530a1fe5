#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace minimpi::os {

// A variable, a block from malloc, or a function's part of the stack.
struct MemoryBlock {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::string description;  // "the variable grid"
};

// Finds out how far a program's buffer can reach, without its help. It is slow.
class MemoryBlocks {
 public:
  // Nothing if it cannot tell, as for another thread's stack or another allocator's memory.
  std::optional<MemoryBlock> around(const void* address);

 private:
  std::optional<MemoryBlock> variable_around(const void* address);

  std::map<std::string, std::vector<MemoryBlock>> variables_;  // by file, at their offsets
};

}  // namespace minimpi::os
