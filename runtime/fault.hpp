#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "runtime/envelope.hpp"
#include "runtime/visibility.hpp"

namespace minimpi {

// Why a call was refused or an operation ended badly.
enum class Fault : std::uint8_t {
  none,
  // How an operation can end.
  truncated,  // the message was longer than the receive buffer
  cancelled,
  withdrawn,  // the peer gave up its side of the transfer
  peer_left,  // the peer shut down in good order
  peer_died,
  deadline,
  revoked,   // a member has called off all the operations of a group
  expelled,  // the other members have gone on without this one
  // Bad input.
  invalid_argument,
  invalid_buffer,
  invalid_count,
  invalid_type,
  invalid_op,
  invalid_rank,
  invalid_root,
  invalid_dims,
  invalid_topology,
  invalid_setting,
  // The surroundings.
  protocol,  // a peer sent something that makes no sense
  system,
  out_of_memory,
  // Between the members of a group.
  mismatch,  // they made different collective calls
  minority,  // too few of them answer to go on without the rest
};

// The one exception type of every layer. Its message names the cause and the offending value.
class MINIMPI_PUBLIC Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message, std::optional<Rank> rank = {})
      : std::runtime_error(message), fault_(fault), rank_(rank) {}

  Fault fault() const { return fault_; }
  // The rank that died, left, gave up or was awaited in vain.
  std::optional<Rank> rank() const { return rank_; }

 private:
  Fault fault_;
  std::optional<Rank> rank_;
};

}  // namespace minimpi
