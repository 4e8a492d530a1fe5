#include "faulty_disk.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace {

using faulty_disk::controls;

long fail_with(int error) {
  errno = error;
  return -1;
}

long transfer(long call, int descriptor, void* data, std::size_t size, off_t offset) {
  ++controls.waiting;
  while (controls.stalled) usleep(200);
  --controls.waiting;
  if (controls.error != 0) return fail_with(controls.error);
  if (const std::size_t most = controls.most_at_once; most != 0) {
    static std::atomic<unsigned> calls = 0;
    if (++calls % 2 == 0) return fail_with(EINTR);
    size = std::min(size, most);
  }
  return syscall(call, descriptor, data, size, offset);
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" ssize_t pread(int descriptor, void* data, std::size_t size, off_t offset) {
  return transfer(SYS_pread64, descriptor, data, size, offset);
}

extern "C" ssize_t pwrite(int descriptor, const void* data, std::size_t size, off_t offset) {
  const long written = transfer(SYS_pwrite64, descriptor, const_cast<void*>(data), size, offset);
  if (written > 0) {
    ++controls.writes;
    controls.bytes_written += written;
  }
  return written;
}

// It spares the tests a wait for the real disk.
extern "C" int fsync(int) { return controls.error != 0 ? fail_with(controls.error) : 0; }

extern "C" int close(int descriptor) {
  static const auto real = reinterpret_cast<int (*)(int)>(dlsym(RTLD_NEXT, "close"));
  const int result = real(descriptor);
  const int error = descriptor == controls.last_opened ? controls.close_error.exchange(0) : 0;
  return error != 0 ? fail_with(error) : result;
}

extern "C" int fstatfs(int descriptor, struct statfs* system) noexcept {
  const long result = syscall(SYS_fstatfs, descriptor, system);
  if (controls.file_system != 0) system->f_type = controls.file_system;
  controls.last_opened = descriptor;
  return result;
}

#pragma GCC visibility pop
