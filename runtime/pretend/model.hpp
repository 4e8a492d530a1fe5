#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/envelope.hpp"

// How long messages take on a pretend network, for `minimpi simulate` and `minirun --network`.
namespace minimpi {

// LogGP, in nanoseconds. Alone on the link, k bytes take o + L + kG + o, and they keep a port at
// each end busy for g + kG.
struct LinkModel {
  double time_for(std::size_t bytes) const { return static_cast<double>(bytes) * per_byte; }

  double latency = 0;   // L
  double overhead = 0;  // o: a rank's own time to send or to receive
  double gap = 0;       // g
  double per_byte = 0;  // G
};

// Where messages queue up, one in each direction at a time.
class Port {
 public:
  // When the first byte leaves.
  double send(const LinkModel& link, std::size_t bytes, double ready) {
    const double start = std::max(ready, out_free_);
    out_free_ = start + link.time_for(bytes) + link.gap;
    return start;
  }

  // When the last byte is in. Messages must come in the order in which they reach the port.
  double receive(const LinkModel& link, std::size_t bytes, double reached) {
    const double end = std::max(reached, in_free_) + link.time_for(bytes);
    in_free_ = end + link.gap;
    return end;
  }

 private:
  double out_free_ = 0;
  double in_free_ = 0;
};

struct NetworkModel {
  int host_of(Rank rank) const { return rank / ranks_per_host; }
  bool is_local(Rank from, Rank to) const {
    return ranks_per_host > 1 && host_of(from) == host_of(to);
  }
  const LinkModel& link(Rank from, Rank to) const { return is_local(from, to) ? local : remote; }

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

// A preset, and any changes to it: "gigabit,latency=500,bandwidth=0.01". Times are in microseconds
// and bandwidths in GB/s. Throws Fault::invalid_setting.
NetworkModel parse_network(std::string_view text);

// Throws Fault::invalid_setting, naming `what`, unless `text` is a number in that range.
double parse_number(std::string_view text, std::string_view what, double least, double most);

}  // namespace minimpi
