#include "runtime/os/names.hpp"

#include <netdb.h>

#include <array>

#include "runtime/os/descriptor.hpp"

namespace minimpi::os {
namespace {

std::string numeric_text(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> letters{};
  ::getnameinfo(address, size, letters.data(), letters.size(), nullptr, 0, NI_NUMERICHOST);
  const std::string text = letters.data();
  // How a socket that serves both families shows an IPv4 address.
  constexpr std::string_view kMapped = "::ffff:";
  const bool mapped = text.starts_with(kMapped) && text.find('.') != std::string::npos;
  return mapped ? text.substr(kMapped.size()) : text;
}

}  // namespace

std::vector<std::string> resolve(const std::string& host) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &wanted, &list) != 0) return {};
  std::vector<std::string> addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    addresses.push_back(numeric_text(entry->ai_addr, entry->ai_addrlen));
  }
  ::freeaddrinfo(list);
  return addresses;
}

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

std::string local_address(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  checked(::getsockname(socket, address, &size), "read a socket's address");
  return numeric_text(address, size);
}

}  // namespace minimpi::os
