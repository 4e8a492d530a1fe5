#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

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
};

// The one exception type of every layer. Its message names the cause and the offending value.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace minimpi
