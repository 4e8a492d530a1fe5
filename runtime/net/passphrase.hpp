#pragma once

// Secrets that people choose and hand out as text.

#include <string>
#include <string_view>

#include "runtime/net/endpoint.hpp"

namespace minimpi {

// One recorded handshake lets an eavesdropper try guesses offline, so only a passphrase that is
// long enough for 128 random bits may leave the host.
inline constexpr std::size_t kShortestPassphrase = 32;

// Line ends at the end of the passphrase do not count, since some ways of reading a file keep them.
// With no passphrase at all, only processes of one user can connect.
Identity identity_from(std::string_view passphrase, Rank rank, Encryption encryption);

// Throws Fault::invalid_argument if the file cannot be read, is empty or is absurdly long.
std::string read_passphrase(const std::string& path);

// Throws Fault::invalid_argument if the identity must stay on its host. `need` says why it cannot,
// as in "rank 3 is on another host, so the group".
void require_long_secret(const Identity& identity, std::string_view need);

}  // namespace minimpi
