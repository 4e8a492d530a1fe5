#pragma once

#include <map>
#include <vector>

#include "api/c/diagnosis/origins.hpp"
#include "datatype/datatype.hpp"

// What the `check` setting verifies about the memory that calls are given.
namespace minimpi::c {

// Throws if the buffer is known to reach past the variable or block in which it begins.
void check_length(const TypedBuffer& buffer, Origin origin);

// The first runs of memory that a buffer covers: enough to find mistakes, at a bounded cost.
std::vector<Bytes> first_runs_of(const TypedBuffer& buffer);

// A buffer that an operation reads or writes, for as long as it may.
class BufferInUse {
 public:
  enum class Access { read, write };

  // Throws if it shares a byte with another, and either is written.
  BufferInUse(const TypedBuffer& buffer, Access access, Origin origin);
  BufferInUse(const BufferInUse&) = delete;
  BufferInUse& operator=(const BufferInUse&) = delete;
  ~BufferInUse();

 private:
  struct Run {
    std::size_t size;
    Origin origin;
  };
  using RunsByAddress = std::multimap<std::uintptr_t, Run>;
  struct Runs;

  static Runs& runs_for(Access access);

  Access access_;
  std::vector<RunsByAddress::iterator> entries_;
};

}  // namespace minimpi::c
