#pragma once

#include <atomic>
#include <cstddef>

// This program has its own pread, pwrite, fsync, close and fstatfs, which the library's calls
// reach. They do as the system's do, except as these say.
namespace faulty_disk {

inline constexpr long kExt4 = 0xef53;
inline constexpr long kOverlay = 0x794c7630;
inline constexpr long kLustre = 0x0bd00bd0;
inline constexpr long kNfs = 0x6969;

struct Controls {
  std::atomic<long> file_system = 0;          // the type to report, unless 0
  std::atomic<std::size_t> most_at_once = 0;  // unless 0; then each other call is interrupted too
  std::atomic<int> error = 0;                 // the errno of reads, writes and syncs, unless 0
  std::atomic<int> close_error = 0;           // that of closing the file opened last, unless 0
  std::atomic<bool> stalled = false;          // reads and writes wait while it is set

  // What they have seen.
  std::atomic<int> last_opened = -1;
  std::atomic<int> waiting = 0;
  std::atomic<long> writes = 0;
  std::atomic<long> bytes_written = 0;
};

inline Controls controls;

inline void reset() {
  controls.file_system = 0;
  controls.most_at_once = 0;
  controls.error = 0;
  controls.writes = 0;
  controls.bytes_written = 0;
}

}  // namespace faulty_disk
