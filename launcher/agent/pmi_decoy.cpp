#include "launcher/agent/pmi_decoy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "launcher/agent/foreign_abis.hpp"
#include "runtime/bootstrap/control.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::launcher {
namespace {

// The process that sent the next datagram.
pid_t next_sender(int socket) {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> room{};
  msghdr message{};
  message.msg_control = room.data();
  message.msg_controllen = room.size();
  ucred sender{};
  if (::recvmsg(socket, &message, 0) >= 0 && CMSG_FIRSTHDR(&message) != nullptr) {
    std::memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof sender);
  }
  return sender.pid;
}

}  // namespace

PmiDecoy::PmiDecoy(EventLoop& loop, Caught caught) : caught_(std::move(caught)) {
  std::array<int, 2> ends{};
  os::checked(::socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()), "make a socket pair");
  ranks_end_.reset(ends[0]);
  ::fcntl(ends[1], F_SETFD, FD_CLOEXEC);
  const int yes = 1;
  ::setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
  own_end_ = Watch(loop, os::Descriptor(ends[1]));
  own_end_.when_readable([this] { on_readable(); });
}

// The writer waits for an answer, so it is still there to be examined.
void PmiDecoy::on_readable() {
  const pid_t pid = next_sender(own_end_.descriptor());
  caught_(parse_integer(os::Environment::of_process(pid).get(control::kRankVariable)),
          fmt::format("its MPI library is not this minimpi's, but {}; link it with a shared "
                      "library and see the setting abi.redirect, or build it with minicc",
                      foreign_library_of(pid).value_or("one that is linked into it")));
}

}  // namespace minimpi::launcher
