#pragma once

// Who is at the other end of a socket, as the kernel knows it.

#include <sys/types.h>

namespace minimpi::os {

// Takes a Unix socket.
pid_t peer_process(int socket);

// Takes a Unix or a TCP socket. False if the other end is on another host, or has closed.
bool is_same_user(int socket);

}  // namespace minimpi::os
