#pragma once

#include <string>
#include <vector>

// Host names and numeric IP addresses.
namespace minimpi::os {

// The numeric addresses of a host; none if the resolver does not know it, or not yet.
std::vector<std::string> resolve(const std::string& host);
bool is_loopback(const std::string& address);
// The address at this end of a TCP connection.
std::string local_address(int socket);

}  // namespace minimpi::os
