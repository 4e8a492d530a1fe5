#pragma once

#include <string>

#include "io/view.hpp"
#include "runtime/os/descriptor.hpp"

namespace minimpi::io {

// The kinds of file system that must be treated differently.
enum class FileSystem : std::uint8_t {
  disk,     // of this machine, through one page cache that all its processes share
  memory,   // tmpfs: the same, but reading a hole through a mapping takes up room
  overlay,  // overlayfs, open only for reading: a mapping may miss what is written after that
  nfs,      // each client has a cache of its own, and nothing keeps them coherent
  other,    // Lustre, GPFS and the rest: trusted to do as POSIX says for read and write calls
};

// One rank's descriptor of a file. Its calls go on until they are complete, throw FileError, raise
// no signal, and may be made by several threads at once.
class PosixFile {
 public:
  PosixFile(std::string path, int flags);

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_.get(); }
  FileSystem file_system() const { return file_system_; }
  bool is_local() const {
    return file_system_ == FileSystem::disk || file_system_ == FileSystem::memory ||
           file_system_ == FileSystem::overlay;
  }
  // The unit that the file system likes to be written in: on Lustre, a stripe.
  std::size_t block_size() const { return block_size_; }

  // Returns how many bytes it read, which is fewer only at the end of the file.
  std::size_t read(Offset offset, Bytes out) const;
  void write(Offset offset, ConstBytes in);

  Offset size() const;
  void resize(Offset size);
  void allocate(Offset size);
  // Has what this rank wrote reach the disk. Delayed errors surface here, or in close().
  void flush();
  // Makes the next read fetch what other hosts have flushed.
  void drop_cache() const;
  void close();

 private:
  template <class Call>
  auto retrying(const char* action, Call call) const;
  void check_size_limit(const char* action, Offset end) const;

  std::string path_;
  os::Descriptor descriptor_;
  FileSystem file_system_ = FileSystem::other;
  std::size_t block_size_ = 0;
  bool regular_ = false;  // not a device
};

// A name without the prefix, such as "ufs:", that other MPIs choose a driver by.
std::string path_of(std::string_view name);

void remove_file(const std::string& path);

}  // namespace minimpi::io
