#include "runtime/operation.hpp"
#include "runtime/error.hpp"

namespace minimpi {

void throw_failure(const Operation& operation) {
  const Fault fault = operation.fault;
  const Rank peer = operation.peer;
  const auto blame_peer = [&](const std::string& message) { return Error(fault, message, peer); };
  switch (fault) {
    case Fault::truncated:
      throw blame_peer(
          fmt::format("the message from rank {} is longer than the {}-byte receive buffer", peer,
                      operation.payload.size()));
    case Fault::withdrawn:
      throw blame_peer(fmt::format("rank {} gave up its side of the transfer", peer));
    case Fault::peer_left:
      throw blame_peer(
          fmt::format("waiting for rank {}, which has already finalized or exited", peer));
    case Fault::peer_died:
      throw blame_peer(fmt::format("rank {} died or cannot be reached", peer));
    case Fault::revoked:
      fail(fault, "the communicator has been revoked");
    case Fault::protocol:
      throw blame_peer(fmt::format("rank {} sent a malformed frame", peer));
    case Fault::out_of_memory:
      fail(fault, "this rank ran out of memory in a transfer with rank {}", peer);
    default:
      fail(fault, "the operation was cancelled");
  }
}

}  // namespace minimpi
