#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Host names and numeric IP addresses.
namespace minimpi::os {

// The numeric addresses of a host; none if the resolver does not know it, or not yet.
std::vector<std::string> resolve(const std::string& host);
// The address in its usual form if `text` is a numeric one; else none. Never asks a resolver.
std::vector<std::string> parse_numeric(const std::string& text);
bool is_loopback(const std::string& address);
// Nothing unless `subnet` is like "10.1.0.0/16" or "fd00::/64".
std::optional<bool> is_in_subnet(const std::string& address, std::string_view subnet);
// The address at this end of a TCP connection.
std::string local_address(int socket);
// Whether nothing sent on the connection reaches a network: it is a Unix socket, or leads to a
// loopback address or to its own, or has been reset.
bool stays_on_host(int socket);

struct InterfaceAddress {
  std::string interface;
  std::string address;
  bool loopback = false;
};
// Of the interfaces that are up, IPv4 first, without IPv6 link-local addresses.
std::vector<InterfaceAddress> interface_addresses();

// Whether `text` is a numeric address, and leads to this host. Never asks a resolver.
bool is_own_address(const std::string& text);

}  // namespace minimpi::os
