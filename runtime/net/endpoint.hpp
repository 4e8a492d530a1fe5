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

// When one end of a connection asks for TLS. The connection gets it if either end does.
enum class Encryption { between_hosts, always, off };

// Takes a value of the setting `tcp.encrypt`.
inline Encryption encryption_named(std::string_view name) {
  if (name == "off") return Encryption::off;
  return name == "always" ? Encryption::always : Encryption::between_hosts;
}

// What one end of a connection proves about itself, and demands of the other.
struct Identity {
  Secret secret{};
  Rank rank = 0;
  // For a secret that anyone could know: the kernel must vouch that the other end belongs to the
  // same user. That confines connections to one host.
  bool same_user_only = false;
  // For a secret that could be guessed: nothing that depends on it may leave the host.
  bool this_host_only = false;
  Encryption encryption = Encryption::between_hosts;
};

}  // namespace minimpi
