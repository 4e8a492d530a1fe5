#pragma once

#include <functional>

#include "runtime/os/descriptor.hpp"

// Linux closes descriptors on exec, but has no such flag for fork. A child that never calls exec
// would hold its parent's connections open, and peers would not notice the parent's death.
namespace minimpi::os {

// Has every forked child drop its copy of this socket. It needs no undoing, so the descriptor may
// pass to any owner, such as Asio.
void close_on_fork(int socket);

// The same for the socket that `open` returns, with no moment at which another thread's fork could
// copy it. `open` must not wait. If it returns -1, so does this, and errno stands.
Descriptor open_closed_on_fork(const std::function<int()>& open);

}  // namespace minimpi::os
