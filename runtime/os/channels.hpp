#pragma once

// Pipes, terminals and blocking sockets between processes of one host. All close on exec.

#include <string>
#include <string_view>

#include "runtime/os/descriptor.hpp"

namespace minimpi::os {

struct Ends {
  Descriptor near;  // the reading end of a pipe
  Descriptor far;
};

Ends make_pipe();
Ends make_socket_pair();
// A pipe whose writer sees a terminal; a plain one if the system has no terminal to spare.
Ends make_terminal_pipe();
Descriptor duplicate(int descriptor);
Descriptor open_null_device();

// Blocks until all is written. Returns 0, or an errno.
int write_all(int descriptor, std::string_view bytes);
// The same for a socket, and never raises SIGPIPE.
int send_all(int socket, std::string_view bytes);
// Blocks for at least one byte. Returns 0 at the end of the input or on an error.
std::size_t read_some(int descriptor, void* buffer, std::size_t capacity);
std::string read_to_end(int descriptor);

}  // namespace minimpi::os
