#pragma once

#include <cstddef>
#include <cstdint>

namespace minimpi {

// What one rank has done since it joined its job, and what it holds now. A message is anything
// that a receive matches, so those inside collectives count, unless they use shared regions.
struct Counters {
  std::uint64_t messages_sent = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t messages_arrived = 0;
  std::uint64_t bytes_arrived = 0;
  std::uint64_t messages_unexpected = 0;  // that arrived before their receive was posted
  std::uint64_t rendezvous_sends = 0;     // that were announced first: see protocol/sending.cpp
  std::uint64_t posted_length = 0;        // receives that no message has matched
  std::uint64_t unexpected_length = 0;    // messages that no receive has matched
  std::uint64_t nanoseconds_waiting = 0;  // summed over threads; see Runtime::time_waits()

  void count_send(std::size_t size) {
    ++messages_sent;
    bytes_sent += size;
  }
  void count_arrival(std::size_t size, bool expected) {
    ++messages_arrived;
    bytes_arrived += size;
    if (!expected) ++messages_unexpected;
  }
};

}  // namespace minimpi
