#include "runtime/bootstrap/pmi_client.hpp"

#include <poll.h>

#include <array>

#include "runtime/bootstrap/card.hpp"
#include "runtime/error.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/socket.hpp"
#include "runtime/os/text.hpp"

namespace minimpi {
namespace {

constexpr std::size_t kLongestPmiLine = 4096;
// Servers take requests of 1,024 bytes, so a long value goes in pieces, each under its own key and
// with a mark in front that tells whether more follow.
constexpr std::size_t kPmiPiece = 640;
constexpr char kMorePieces = '+';
constexpr char kLastPiece = '.';

}  // namespace

PmiReply::PmiReply(std::string_view line, std::string_view command) {
  for (const std::string_view word : split(line, " \n")) fields_.emplace(cut(word, '='));
  // The line itself is not shown, because it may hold the secret.
  if (field("cmd") != command) {
    fail(Fault::protocol, "the PMI server sent '{}' in place of '{}'", field("cmd"), command);
  }
  if (fields_.contains("rc") && field("rc") != "0") {
    fail(Fault::protocol, "the PMI server's {} reports error {}", command, field("rc"));
  }
}

const std::string& PmiReply::field(std::string_view key) const {
  const auto found = fields_.find(key);
  if (found == fields_.end()) fail(Fault::protocol, "the PMI server's answer has no '{}'", key);
  return found->second;
}

void PmiClient::send(const std::string& request) const {
  os::send_all(socket_.get(), request + '\n');
}

PmiReply PmiClient::receive(std::string_view command) {
  const auto overdue = [&] {
    return Error(Fault::deadline, fmt::format("the PMI server's {} did not come in time", command));
  };
  while (received_.find('\n') == std::string::npos) {
    if (received_.size() >= kLongestPmiLine) {
      fail(Fault::protocol, "the PMI server's {} is too long", command);
    }
    limit.await(socket_.get(), POLLIN, overdue);
    std::array<char, kLongestPmiLine> buffer;
    const auto count = os::receive_some(socket_.get(), std::as_writable_bytes(std::span(buffer)));
    if (!count) fail(Fault::peer_died, "the PMI server hung up before its {}", command);
    received_.append(buffer.data(), *count);
  }
  const std::string line = received_.substr(0, received_.find('\n') + 1);
  received_.erase(0, line.size());
  return {line, command};
}

PmiReply PmiClient::ask(const std::string& request, std::string_view command) {
  send(request);
  return receive(command);
}

void PmiClient::init() {
  ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
  store_ = ask("cmd=get_my_kvsname", "my_kvsname").field("kvsname");
}

void PmiClient::put(std::string_view key, std::string_view value) {
  const std::string text = to_base64(value);
  for (std::size_t piece = 0, at = 0; piece == 0 || at < text.size(); ++piece, at += kPmiPiece) {
    ask(fmt::format("cmd=put kvsname={} key=minimpi-{}-{} value={}{}", store_, key, piece,
                    at + kPmiPiece < text.size() ? kMorePieces : kLastPiece,
                    text.substr(at, kPmiPiece)),
        "put_result");
  }
}

std::string PmiClient::get(std::string_view key) {
  std::string text;
  for (std::size_t piece = 0;; ++piece) {
    std::string value =
        ask(fmt::format("cmd=get kvsname={} key=minimpi-{}-{}", store_, key, piece), "get_result")
            .field("value");
    const bool more = value.starts_with(kMorePieces);
    text += value.erase(0, 1);
    if (!more) return from_base64(text);
  }
}

}  // namespace minimpi
