#include "runtime/bootstrap/control.hpp"

#include <cstring>

#include "runtime/error.hpp"

namespace minimpi::control {
namespace {

void check_length(std::size_t length) {
  if (length > kMaxBody) {
    fail(Fault::protocol, "a control message of {} bytes is over the limit of {}", length,
         kMaxBody);
  }
}

}  // namespace

std::string encode(const Message& message) {
  check_length(message.body.size());
  const Header header{message.kind, message.rank, static_cast<std::uint32_t>(message.body.size())};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + message.body;
}

void Parser::feed(std::string_view bytes) {
  buffer_.erase(0, std::exchange(consumed_, 0));
  buffer_ += bytes;
}

std::optional<Message> Parser::next() {
  const std::string_view rest = std::string_view(buffer_).substr(consumed_);
  Header header{};
  if (rest.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest.data(), sizeof header);
  if (header.kind > Kind::clock) {
    fail(Fault::protocol, "unknown control message {}", static_cast<unsigned>(header.kind));
  }
  check_length(header.length);
  if (rest.size() - sizeof header < header.length) return std::nullopt;
  consumed_ += sizeof header + header.length;
  return Message{header.kind, header.rank, std::string(rest.substr(sizeof header, header.length))};
}

}  // namespace minimpi::control
