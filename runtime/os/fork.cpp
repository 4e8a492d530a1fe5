#include "runtime/os/fork.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>

namespace minimpi::os {
namespace {

// The inode of the marked socket at each descriptor, up to Linux's usual highest. A descriptor
// that has since been closed and reused has another inode, so no mark is ever removed. Only the
// pages in use take memory, and nothing here has a destructor, so a fork during exit is safe.
constinit std::array<std::uint32_t, 1 << 20> marked_inodes{};
constinit int marks_end = 0;
constinit std::mutex marks_mutex;

// 0 unless it is a socket.
std::uint32_t socket_inode(int descriptor) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0 || !S_ISSOCK(status.st_mode)) return 0;
  return static_cast<std::uint32_t>(status.st_ino);
}

// An unconnected socket takes each one's number, since the child's objects still think it theirs.
void drop_marked_sockets() {
  const int stand_in = marks_end != 0 ? ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
  for (int descriptor = 0; descriptor < marks_end; ++descriptor) {
    const std::uint32_t inode = marked_inodes[descriptor];
    if (inode == 0 || inode != socket_inode(descriptor)) continue;
    if (::dup3(stand_in, descriptor, O_CLOEXEC) < 0) ::close(descriptor);
  }
  if (stand_in >= 0) ::close(stand_in);
  marks_mutex.unlock();
}

std::unique_lock<std::mutex> lock_marks() {
  [[maybe_unused]] static const int registered = ::pthread_atfork(
      [] { marks_mutex.lock(); }, [] { marks_mutex.unlock(); }, drop_marked_sockets);
  return std::unique_lock(marks_mutex);
}

void mark_socket(int socket) {
  if (socket < 0 || std::cmp_greater_equal(socket, marked_inodes.size())) return;
  marked_inodes[socket] = socket_inode(socket);
  marks_end = std::max(marks_end, socket + 1);
}

}  // namespace

void close_on_fork(int socket) {
  const auto lock = lock_marks();
  mark_socket(socket);
}

Descriptor open_closed_on_fork(const std::function<int()>& open) {
  const auto lock = lock_marks();
  Descriptor socket(open());
  mark_socket(socket.get());
  return socket;
}

}  // namespace minimpi::os
