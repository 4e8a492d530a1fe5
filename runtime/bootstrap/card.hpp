#pragma once

#include <vector>

#include "runtime/bootstrap/bootstrap.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi {

// What each rank tells all the others first.
struct Card {
  static Card of_this_rank(const Settings& settings);

  // The abstract Unix socket at which it hands its shared memory over.
  std::string socket() const;
  bool shares_loopback_with(const Card& other) const {
    return machine == other.machine && network == other.network;
  }

  std::uint64_t machine = 0;
  std::uint64_t network = 0;
  std::uint64_t socket_number = 0;
  std::uint64_t settings_digest = 0;  // of those that all ranks must agree on
  std::uint64_t cpu_quota = 0;
  os::CpuSet cpus;
};

// Throws, on every rank, if they disagree on a setting that they must share.
std::vector<Card> exchange_cards(Bootstrap& bootstrap, const Card& own, const Settings& settings);

}  // namespace minimpi
