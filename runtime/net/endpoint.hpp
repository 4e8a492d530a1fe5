#pragma once

#include <string>

#include "runtime/envelope.hpp"
#include "runtime/net/secret.hpp"

namespace minimpi {

// A numeric IP address and a port, or "@name" for a Unix socket that has a name but no file.
struct Endpoint {
  std::string address;
  int port = 0;
};

// What one end of a connection proves about itself, and demands of the other.
struct Identity {
  Secret secret{};
  Rank rank = 0;
  // For a secret that anyone could know: the kernel must vouch that the other end belongs to the
  // same user. That confines connections to one host.
  bool same_user_only = false;
};

}  // namespace minimpi
