#include "runtime/os/socket.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "runtime/os/fork.hpp"

namespace minimpi::os {
namespace {

std::optional<std::size_t> bytes_moved(ssize_t result) {
  if (result > 0) return static_cast<std::size_t>(result);
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  return std::nullopt;
}

void set_option(int socket, int level, int option, int value) {
  ::setsockopt(socket, level, option, &value, sizeof value);
}

ucred peer_of(int socket) {
  ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

// One byte of data, with room for one descriptor beside it.
struct DescriptorMessage {
  DescriptorMessage() {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

Descriptor open_stream_socket(int family) {
  return open_closed_on_fork(
      [&] { return ::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); });
}

Descriptor accept_connection(int listener) {
  return open_closed_on_fork(
      [&] { return ::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); });
}

std::optional<std::size_t> send_some(int socket, ConstBytes first, ConstBytes second) {
  constexpr int kFlags = MSG_DONTWAIT | MSG_NOSIGNAL;
  if (second.empty()) return bytes_moved(::send(socket, first.data(), first.size(), kFlags));
  std::array<iovec, 2> parts = {iovec{const_cast<std::byte*>(first.data()), first.size()},
                                iovec{const_cast<std::byte*>(second.data()), second.size()}};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  return bytes_moved(::sendmsg(socket, &message, kFlags));
}

std::optional<std::size_t> receive_some(int socket, Bytes into) {
  return bytes_moved(::recv(socket, into.data(), into.size(), MSG_DONTWAIT));
}

void hang_up(int socket) { ::shutdown(socket, SHUT_RDWR); }

void tune_connection(int socket, std::chrono::seconds patience) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // The heartbeat of an idle connection is the kernel's: five probes, in the second half.
  constexpr int kProbes = 5;
  const int seconds = static_cast<int>(patience.count());
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, std::max(1, seconds / 2));
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, seconds / 2 / kProbes));
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kProbes);
}

void turn_pacing_off(int socket) {
  constexpr std::string_view kUnpaced = "reno";
  ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, kUnpaced.data(), kUnpaced.size());
}

void discard_on_close(int socket) {
  const linger none{1, 0};
  ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

bool all_acknowledged(int socket) {
  int outstanding = 0;
  ::ioctl(socket, SIOCOUTQ, &outstanding);
  return outstanding == 0;
}

TcpStatistics tcp_statistics(int socket) {
  // The kernel's tcp_info, of which the C library declares only the start.
  constexpr std::size_t kSegmentsIn = 35;
  constexpr std::size_t kMinRtt = 37;
  std::array<std::uint32_t, kMinRtt + 1> info{};
  socklen_t size = sizeof info;
  ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, info.data(), &size);
  int unread = 0;
  ::ioctl(socket, SIOCINQ, &unread);
  const std::uint32_t round_trip = info[kMinRtt] != UINT32_MAX ? info[kMinRtt] : 0;
  tcp_info start{};
  std::memcpy(&start, info.data(), std::min(sizeof start, sizeof info));
  return {info[kSegmentsIn], std::chrono::microseconds(round_trip), unread != 0,
          start.tcpi_retransmits >= 2 || start.tcpi_probes >= 2};
}

pid_t peer_process(int socket) { return peer_of(socket).pid; }

bool is_same_user(int socket) { return peer_of(socket).uid == ::geteuid(); }

void send_descriptor(int socket, const Descriptor& descriptor) {
  DescriptorMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = descriptor.get();
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  ::sendmsg(socket, &message.header, MSG_NOSIGNAL);
}

Descriptor receive_descriptor(int socket,
                              std::optional<std::chrono::steady_clock::time_point> deadline) {
  const auto milliseconds_left = [&] {
    const auto left = *deadline - std::chrono::steady_clock::now();
    return static_cast<int>(
        std::clamp<std::int64_t>(left / std::chrono::milliseconds(1), 0, INT_MAX));
  };
  pollfd readable{socket, POLLIN, 0};
  TEMP_FAILURE_RETRY(::poll(&readable, 1, deadline ? milliseconds_left() : -1));
  DescriptorMessage message;
  if (::recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) != 1) return {};
  int number = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
  }
  return Descriptor(number);
}

}  // namespace minimpi::os
