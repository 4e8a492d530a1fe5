#include "runtime/os/addresses.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/os/descriptor.hpp"
#include "runtime/os/text.hpp"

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

std::vector<std::string> look_up(const std::string& host, int flags) {
  addrinfo wanted{};
  wanted.ai_flags = flags;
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

}  // namespace

std::vector<std::string> resolve(const std::string& host) { return look_up(host, 0); }

std::vector<std::string> parse_numeric(const std::string& text) {
  return look_up(text, AI_NUMERICHOST);
}

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

std::optional<bool> is_in_subnet(const std::string& address, std::string_view subnet) {
  const std::string base(cut(subnet, '/').first);
  const int bits = parse_integer(cut(subnet, '/').second).value_or(-1);
  const int family = base.find(':') != std::string::npos ? AF_INET6 : AF_INET;
  std::array<unsigned char, sizeof(in6_addr)> wanted{};
  std::array<unsigned char, sizeof(in6_addr)> given{};
  if (::inet_pton(family, base.c_str(), wanted.data()) != 1 || bits < 0 ||
      bits > (family == AF_INET ? 32 : 128)) {
    return std::nullopt;
  }
  if (::inet_pton(family, address.c_str(), given.data()) != 1) return false;
  for (int bit = 0; bit < bits; ++bit) {
    if (((wanted[bit / 8] ^ given[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::string local_address(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  checked(::getsockname(socket, address, &size), "read a socket's address");
  return numeric_text(address, size);
}

bool stays_on_host(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  if (::getpeername(socket, address, &size) != 0) return errno == ENOTCONN;
  if (address->sa_family == AF_UNIX) return true;
  const std::string peer = numeric_text(address, size);
  return is_loopback(peer) || peer == local_address(socket);
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* list = nullptr;
  checked(::getifaddrs(&list), "list the network interfaces");
  std::vector<InterfaceAddress> found;
  for (const int family : {AF_INET, AF_INET6}) {
    const socklen_t size = family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
      const sockaddr* address = entry->ifa_addr;
      if (address == nullptr || address->sa_family != family) continue;
      const std::string text = numeric_text(address, size);
      if ((entry->ifa_flags & IFF_UP) == 0 || text.starts_with("fe80:")) continue;
      found.push_back({entry->ifa_name, text, (entry->ifa_flags & IFF_LOOPBACK) != 0});
    }
  }
  ::freeifaddrs(list);
  return found;
}

bool is_own_address(const std::string& text) {
  return std::ranges::any_of(parse_numeric(text), [](const std::string& address) {
    return is_loopback(address) ||
           std::ranges::count(interface_addresses(), address, &InterfaceAddress::address) != 0;
  });
}

}  // namespace minimpi::os
