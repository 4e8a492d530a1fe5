#pragma once

// The limit on open descriptors, `ulimit -n`. A process may raise its soft limit up to its hard
// one.

#include <cstddef>
#include <string_view>

#include "runtime/fault.hpp"

namespace minimpi::os {

// The process has every descriptor that its hard limit allows.
class OutOfDescriptors : public Error {
 public:
  OutOfDescriptors();
};

std::size_t hard_descriptor_limit();

// Raises the soft limit to the hard one, and returns what it was.
unsigned long raise_descriptor_limit();

// For a library, which should change no more than it must. Doubles the soft limit if fewer than 64
// numbers lie above this descriptor's, so that the program can still open files of its own.
void keep_descriptors_spare(int newest);
// Returns false if the soft limit is the hard one already.
bool double_descriptor_limit();

// Throws Fault::system, and names the limit that is needed, if the hard limit cannot allow `count`
// more descriptors for `purpose`, such as "300 ranks".
void require_descriptors(std::size_t count, std::string_view purpose);

}  // namespace minimpi::os
