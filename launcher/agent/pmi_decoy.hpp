#pragma once

#include <functional>
#include <optional>
#include <string>

#include "runtime/envelope.hpp"
#include "runtime/net/event_loop.hpp"

namespace minimpi::launcher {

// Catches ranks that run on MPICH or one of its relatives, and not on minimpi. Finding no launcher
// of their own, each would run as a job of one rank, and the job would succeed with a wrong result.
// So ranks inherit a socket as PMI_FD, to which such a library writes in MPI_Init. minimpi never
// does. All the ranks of a host share the one socket.
class PmiDecoy {
 public:
  // Gets no rank if the process that wrote cannot be examined.
  using Caught = std::function<void(std::optional<Rank> rank, const std::string& reason)>;

  PmiDecoy(EventLoop& loop, Caught caught);

  int inherited_descriptor() const { return ranks_end_.get(); }

 private:
  void on_readable();

  os::Descriptor ranks_end_;
  Watch own_end_;
  Caught caught_;
};

}  // namespace minimpi::launcher
