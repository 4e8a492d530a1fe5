#pragma once

#include "runtime/net/authenticated_socket.hpp"

namespace minimpi::launcher {

// Copies what arrives on each socket to the other, and passes on the end of each stream. Returns
// when both have ended.
void tunnel(const AuthenticatedSocket& one, const AuthenticatedSocket& other);

}  // namespace minimpi::launcher
