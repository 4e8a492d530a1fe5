#include "runtime/operation.hpp"

namespace minimpi {

void throw_failure(const Operation& operation) {
  const Fault fault = operation.fault;
  const Rank peer = operation.peer;
  switch (fault) {
    case Fault::truncated:
      fail(fault, "the message from rank {} is longer than the {}-byte receive buffer", peer,
           operation.payload.size());
    case Fault::withdrawn:
      fail(fault, "rank {} gave up its side of the transfer", peer);
    case Fault::peer_left:
      fail(fault, "waiting for rank {}, which has already finalized or exited", peer);
    case Fault::peer_died:
      fail(fault, "rank {} died or cannot be reached", peer);
    case Fault::protocol:
      fail(fault, "rank {} sent a malformed frame", peer);
    default:
      fail(fault, "the operation was cancelled");
  }
}

}  // namespace minimpi
