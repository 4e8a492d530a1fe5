#pragma once

#include "runtime/payload.hpp"
#include "runtime/support/list.hpp"

// Forked children and core dumps leave out the library's shared mappings. These bring back the ones
// that hold the program's data. Each takes whole pages of a Mapping.
namespace minimpi::os {

// A child reads and writes the same pages as its parent.
void share_with_children(Bytes mapped);
void include_in_core_dumps(Bytes mapped);

// While it lives, a child gets a private copy of the pages, as it would of memory from malloc.
// Linux cannot copy shared pages on write, so each fork copies them at once, if there is memory for
// that.
class CopyOnFork : public Hook<CopyOnFork> {
 public:
  explicit CopyOnFork(Bytes mapped);
  ~CopyOnFork();

  // Whether this process is such a child.
  bool is_copy() const { return is_copy_; }

 private:
  static void before_fork();
  static void after_fork(bool in_child);

  Bytes mapped_;
  void* snapshot_ = nullptr;  // only during a fork
  bool is_copy_ = false;
};

}  // namespace minimpi::os
