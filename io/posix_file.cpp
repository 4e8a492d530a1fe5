#include "io/posix_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "io/error.hpp"

namespace minimpi::io {
namespace {

int open_descriptor(const std::string& path, int flags) {
  // A pipe cannot seek, and opening one would wait for its other end.
  if (std::error_code ignored; std::filesystem::is_fifo(path, ignored)) {
    throw FileError(ESPIPE, "open", path);
  }
  const auto attempt = [&](int with) {
    return static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), with | O_CLOEXEC, 0666)));
  };
  // A mapping needs permission to read, even if it is only written.
  const bool write_only = (flags & O_ACCMODE) == O_WRONLY;
  const int descriptor = attempt(write_only ? (flags & ~O_ACCMODE) | O_RDWR : flags);
  if (descriptor >= 0) return descriptor;
  if (errno == ENOENT) {
    // An NFS client remembers that a name was missing, until it opens the folder again.
    const auto folder = std::filesystem::path(path).parent_path() / ".";
    const os::Descriptor refreshed(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  }
  return attempt(flags);
}

FileSystem classify(const struct statfs& system, bool read_only) {
  switch (system.f_type) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
      return FileSystem::disk;
    case OVERLAYFS_SUPER_MAGIC:
      return read_only ? FileSystem::overlay : FileSystem::disk;
    case TMPFS_MAGIC:
      return FileSystem::memory;
    case NFS_SUPER_MAGIC:
      return FileSystem::nfs;
    default:
      return FileSystem::other;
  }
}

}  // namespace

template <class Call>
auto PosixFile::retrying(const char* action, Call call) const {
  const auto result = TEMP_FAILURE_RETRY(call());
  if (result < 0) throw FileError(errno, action, path_);
  return result;
}

PosixFile::PosixFile(std::string path, int flags) : path_(std::move(path)) {
  descriptor_.reset(
      static_cast<int>(retrying("open", [&] { return open_descriptor(path_, flags); })));
  struct stat status {};
  retrying("open", [&] { return fstat(descriptor(), &status); });
  if (S_ISDIR(status.st_mode)) throw FileError(EISDIR, "open", path_);
  block_size_ = std::max<std::size_t>(status.st_blksize, 1);
  regular_ = S_ISREG(status.st_mode);
  if (!regular_) return;

  struct statfs system {};
  retrying("open", [&] { return fstatfs(descriptor(), &system); });
  const bool read_only = (flags & O_ACCMODE) == O_RDONLY;
  file_system_ = classify(system, read_only);
  if (read_only) return;
  // An NFS client widens a write to the whole of a cached page, which undoes what another host put
  // in the rest of it. Direct I/O sends only the bytes given, and on NFS needs no alignment.
  if (file_system_ == FileSystem::nfs) {
    retrying("open", [&] { return fcntl(descriptor(), F_SETFL, O_DIRECT); });
  }
}

// Past `ulimit -f` the kernel would send SIGXFSZ, which kills. The limit can change at any time.
void PosixFile::check_size_limit(const char* action, Offset end) const {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  // The C library's getrlimit makes a more general call, which takes twice as long.
  if (regular_) syscall(SYS_getrlimit, RLIMIT_FSIZE, &limit);
  if (end > std::min<Offset>(limit.rlim_cur, kMaxOffset)) throw FileError(EFBIG, action, path_);
}

// A call may move fewer bytes than it was asked to. Linux never moves 2 GiB at once.
std::size_t PosixFile::read(Offset offset, Bytes out) const {
  std::size_t done = 0;
  while (done < out.size()) {
    const std::size_t moved = retrying("read", [&] {
      return pread(descriptor(), out.data() + done, out.size() - done, offset + done);
    });
    if (moved == 0) break;
    done += moved;
  }
  return done;
}

void PosixFile::write(Offset offset, ConstBytes in) {
  check_size_limit("write", offset + in.size());
  for (std::size_t done = 0; done < in.size();) {
    const std::size_t moved = retrying("write", [&] {
      return pwrite(descriptor(), in.data() + done, in.size() - done, offset + done);
    });
    if (moved == 0) throw FileError(EIO, "write", path_);
    done += moved;
  }
}

Offset PosixFile::size() const {
  constexpr const char* kAction = "get the size of";
  if (file_system_ != FileSystem::nfs) {
    return retrying(kAction, [&] { return lseek(descriptor(), 0, SEEK_END); });
  }
  struct statx status {};
  retrying(kAction, [&] {
    return statx(descriptor(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status);
  });
  return status.stx_size;
}

void PosixFile::resize(Offset size) {
  check_size_limit("resize", size);
  retrying("resize", [&] { return ftruncate(descriptor(), size); });
}

void PosixFile::allocate(Offset size) {
  if (size == 0) return;
  check_size_limit("allocate room for", size);
  retrying("allocate room for", [&] {
    errno = posix_fallocate(descriptor(), 0, size);
    return errno != 0 ? -1 : 0;
  });
}

void PosixFile::flush() {
  // EINVAL means a device such as /dev/null, which has nothing to flush.
  retrying("sync", [&] { return fsync(descriptor()) == 0 || errno == EINVAL ? 0 : -1; });
}

void PosixFile::drop_cache() const {
  if (file_system_ != FileSystem::nfs) return;
  size();  // renews the client's idea of where the file ends
  posix_fadvise(descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

void PosixFile::close() {
  if (::close(descriptor_.release()) != 0) throw FileError(errno, "close", path_);
}

std::string path_of(std::string_view name) {
  for (const std::string_view prefix : {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:"}) {
    if (name.starts_with(prefix)) return std::string(name.substr(prefix.size()));
  }
  return std::string(name);
}

void remove_file(const std::string& path) {
  if (unlink(path.c_str()) != 0) throw FileError(errno, "delete", path);
}

}  // namespace minimpi::io
