#pragma once

#include <functional>
#include <mutex>

#include "io/posix_file.hpp"

namespace minimpi::io {

// Part of a local file, mapped into memory. A short run then costs a copy where it would cost a
// system call, and the holes between runs are still never written.
//
// It is only a shortcut. Whenever it cannot do the work, it says so, and the caller does it all
// again with read and write calls, which name the true cause of any failure.
class FileMapping {
 public:
  // The longest range that it takes. Mapped pages count as the process's memory, so it is modest.
  static constexpr std::size_t kLongestRange = std::size_t{32} << 20;

  // Copies to or from the file, whose offset n is at `mirror` + n. It may be abandoned at any
  // instruction, so it must own nothing.
  using Copy = std::function<void(std::byte* mirror)>;

  explicit FileMapping(PosixFile& file) : file_(file) {}
  ~FileMapping() { unmap(); }

  // Whether so many runs lie close enough to be worth moving together: by a mapping, or one read.
  static bool are_dense(std::size_t runs, const Range& hull) {
    return runs >= 8 && hull.size() / runs <= std::size_t{64} << 10;
  }

  // Whether the page cache holds all of the range. Then a mapping is the quick way to write even
  // long runs: write calls take turns at the file's lock, while stores go on side by side.
  bool is_cached(const Range& range);

  // Each returns whether it has done the work.
  bool try_read(const Range& range, const Copy& copy);
  // `copy` writes so many runs, and puts `last_byte` at the end of the range.
  bool try_write(const Range& range, std::size_t runs, std::byte last_byte, const Copy& copy);

  void unmap();

 private:
  bool map(const Range& range, bool writing);
  bool try_copy(const Range& range, bool writing, const Copy& copy);

  PosixFile& file_;
  std::mutex mutex_;
  Bytes memory_;
  Offset begin_ = 0;
  bool writable_ = false;
};

}  // namespace minimpi::io
