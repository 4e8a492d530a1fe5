#include "runtime/bootstrap/control_socket.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace minimpi::control {

bool Socket::hung_up() const {
  pollfd state{socket_.get(), POLLRDHUP, 0};
  return ::poll(&state, 1, 0) > 0;
}

bool Socket::send(const Message& message, const TimeLimit& limit,
                  const TimeLimit::Overdue& overdue) {
  const std::string encoded = encode(message);
  ConstBytes rest = std::as_bytes(std::span(encoded));
  while (const std::optional<std::size_t> count = socket_.send_some(rest)) {
    rest = rest.subspan(*count);
    if (rest.empty() && !socket_.has_unsent()) return true;
    limit.await(socket_.get(), POLLOUT, overdue);
  }
  return false;
}

void Socket::send_if_room(const Message& message) {
  const std::string encoded = encode(message);
  socket_.send_some(std::as_bytes(std::span(encoded)));
}

void Socket::send_from_handler(Kind kind, ConstBytes body) const {
  Header header{kind, kEveryRank, static_cast<std::uint32_t>(body.size())};
  std::array<iovec, 2> parts{
      {{&header, sizeof header}, {const_cast<std::byte*>(body.data()), body.size()}}};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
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
    const auto count = socket_.receive_some(std::as_writable_bytes(std::span(buffer)));
    ended_ = !count;
    if (count.value_or(0) == 0) return std::nullopt;
    parser_.feed({buffer.data(), *count});
  }
}

}  // namespace minimpi::control
