#pragma once

#include <cstdint>

namespace minimpi {

// What a member has done since its join(), in all its groups. The numbers never fall.
struct MemberCounters {
  std::uint64_t messages_sent = 0;  // not counting those that collectives are made of
  std::uint64_t bytes_sent = 0;
  std::uint64_t messages_received = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t collectives = 0;
  std::uint64_t members_admitted = 0;
  std::uint64_t members_dropped = 0;
};

}  // namespace minimpi
