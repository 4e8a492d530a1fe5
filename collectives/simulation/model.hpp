#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/envelope.hpp"

namespace minimpi {

// LogGP, in nanoseconds. Alone on the link, k bytes take o + L + kG + o, and they keep a port at
// each end busy for g + kG.
struct LinkModel {
  double latency = 0;   // L
  double overhead = 0;  // o: a rank's own time to send or to receive
  double gap = 0;       // g
  double per_byte = 0;  // G
};

struct NetworkModel {
  LinkModel remote = {};  // between hosts; the ranks of a host share one port
  LinkModel local = {};   // within a host; each rank has a port
  Rank ranks_per_host = 1;
  // Messages below this size leave at once. Others wait for their receive, which costs 2L.
  std::size_t eager_below = SIZE_MAX;
  double copy_per_byte = 0;
  double combine_per_byte = 0;
};

// Time counts rounds, in each of which a rank may send one message and receive one.
inline constexpr NetworkModel kRoundsModel = {.remote = {.latency = 1, .gap = 1}};

}  // namespace minimpi
