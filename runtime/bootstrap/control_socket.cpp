#include "runtime/bootstrap/control_socket.hpp"

#include <poll.h>

#include <array>

#include "runtime/os/socket.hpp"

namespace minimpi::control {

bool Socket::hung_up() const {
  pollfd state{socket_.get(), POLLRDHUP, 0};
  return ::poll(&state, 1, 0) > 0;
}

bool Socket::send(const Message& message, const TimeLimit& limit,
                  const TimeLimit::Overdue& overdue) {
  const std::string encoded = encode(message);
  ConstBytes rest = std::as_bytes(std::span(encoded));
  while (const std::optional<std::size_t> count = os::send_some(socket_.get(), rest)) {
    rest = rest.subspan(*count);
    if (rest.empty()) return true;
    limit.await(socket_.get(), POLLOUT, overdue);
  }
  return false;
}

std::optional<Message> Socket::receive(const TimeLimit& limit, const TimeLimit::Overdue& overdue) {
  while (true) {
    std::optional<Message> message = try_receive();
    if (message || ended_) return message;
    limit.await(socket_.get(), POLLIN, overdue);
  }
}

std::optional<Message> Socket::try_receive() {
  while (true) {
    if (std::optional<Message> message = parser_.next()) return message;
    std::array<char, 4096> buffer;
    const auto count = os::receive_some(socket_.get(), std::as_writable_bytes(std::span(buffer)));
    ended_ = !count;
    if (count.value_or(0) == 0) return std::nullopt;
    parser_.feed({buffer.data(), *count});
  }
}

}  // namespace minimpi::control
