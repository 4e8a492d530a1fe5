#include "runtime/os/channels.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdlib>

namespace minimpi::os {
namespace {

// Whoever shares a descriptor may have made it nonblocking.
bool should_retry(int descriptor, short event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd request{descriptor, event, 0};
  ::poll(&request, 1, -1);
  return true;
}

template <class Write>
int write_with(Write write, int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (!should_retry(descriptor, POLLOUT)) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

Ends make_pipe() {
  int ends[2];
  checked(::pipe2(ends, O_CLOEXEC), "make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Ends make_socket_pair() {
  int ends[2];
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "make a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Ends make_terminal_pipe() {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Descriptor near(::posix_openpt(kFlags));
  ::unlockpt(near.get());
  Descriptor far(::ioctl(near.get(), TIOCGPTPEER, kFlags));
  termios modes{};
  if (::tcgetattr(far.get(), &modes) != 0) return make_pipe();
  ::cfmakeraw(&modes);
  ::tcsetattr(far.get(), TCSANOW, &modes);
  return {std::move(near), std::move(far)};
}

Descriptor duplicate(int descriptor) {
  return Descriptor(checked(::fcntl(descriptor, F_DUPFD_CLOEXEC, 3), "duplicate a descriptor"));
}

Descriptor open_null_device() {
  return Descriptor(checked(::open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
}

int write_all(int descriptor, std::string_view bytes) {
  return write_with(::write, descriptor, bytes);
}

int send_all(int socket, std::string_view bytes) {
  const auto send = [](int to, const void* data, std::size_t size) {
    return ::send(to, data, size, MSG_NOSIGNAL);
  };
  return write_with(send, socket, bytes);
}

std::size_t read_some(int descriptor, void* buffer, std::size_t capacity) {
  while (true) {
    const ssize_t count = ::read(descriptor, buffer, capacity);
    if (count >= 0) return count;
    if (!should_retry(descriptor, POLLIN)) return 0;
  }
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> piece{};
  while (const std::size_t size = read_some(descriptor, piece.data(), piece.size())) {
    text.append(piece.data(), size);
  }
  return text;
}

}  // namespace minimpi::os
