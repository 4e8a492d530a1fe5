#include "runtime/os/socket.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/os/descriptor_limit.hpp"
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

Descriptor open_within_limit(const std::function<int()>& open) {
  while (true) {
    Descriptor opened = open_closed_on_fork(open);
    if (opened) {
      keep_descriptors_spare(opened.get());
      return opened;
    }
    if (errno == ENFILE) fail_errno("open a socket");
    if (errno != EMFILE) return {};
    if (!double_descriptor_limit()) throw OutOfDescriptors();
  }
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

Descriptor open_socket(int family, int type, int protocol) {
  return open_within_limit(
      [&] { return ::socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol); });
}

Descriptor open_stream_socket(int family) { return open_socket(family, SOCK_STREAM, 0); }

Descriptor accept_connection(int listener) {
  return open_within_limit(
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

Descriptor receive_descriptor(int socket) {
  DescriptorMessage message;
  if (::recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) != 1) return {};
  int number = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
  }
  return Descriptor(number);
}

}  // namespace minimpi::os
