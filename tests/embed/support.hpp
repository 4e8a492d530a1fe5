#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <minimpi/minimpi.hpp>
#include <string>

namespace minimpi::testing {

// A loopback port that nothing else will be given, and that a rendezvous can still listen on.
class ReservedPort {
 public:
  ReservedPort() {
    const int on = 1;
    ::setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    address_.sin_family = AF_INET;
    address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address_;
    if (::bind(socket_, address(), size) != 0 || ::getsockname(socket_, address(), &size) != 0) {
      throw std::system_error(errno, std::generic_category(), "reserving a port");
    }
  }
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort() { ::close(socket_); }

  int socket() const { return socket_; }
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }
  std::string number() const { return std::to_string(ntohs(address_.sin_port)); }
  std::string text() const { return "127.0.0.1:" + number(); }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address_{};
};

}  // namespace minimpi::testing
