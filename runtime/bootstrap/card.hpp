#pragma once

// What ranks tell each other as a job starts. In each round every rank hands in a few bytes, its
// card, and all get back one summary of the cards. A rank never sees the others' cards, so what it
// receives does not grow with the job. Nothing here does I/O.

#include <cstdint>
#include <span>
#include <string>
#include <tuple>

#include "runtime/bootstrap/compressed_sequence.hpp"
#include "runtime/envelope.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi {

enum class Round {
  locations,  // a Location; summed up as a JobLayout
  memory,     // a number that the ranks who share memory have in common; a HostLayout
  addresses,  // where it listens for TCP; these have no summary, and are looked up when needed
};

// Where a rank runs. A machine is one running kernel. A network is one of its network namespaces:
// the processes that reach the same loopback interface and Unix sockets, as in one container.
struct Location {
  static Location of_this_process(std::uint64_t settings_digest);
  static auto fields(auto& self) {
    return std::tie(self.machine, self.network, self.settings_digest, self.quota.cpus,
                    self.quota.group, self.cpus);
  }

  std::uint64_t machine = 0;
  // 0 if /proc cannot be read. The machine is then only a guess, from the host's name.
  std::uint64_t network = 0;
  std::uint64_t settings_digest = 0;  // of the settings that all ranks must agree on
  os::CpuQuota quota;
  std::string cpus;  // a bit for each CPU that the rank may run on
};

// Machines and networks are numbered from 0, in order of their lowest rank.
struct JobLayout {
  enum Load {
    free,
    crowded,   // some ranks of the network must share CPUs
    rationed,  // and that is because of a quota
  };

  static auto fields(auto& self) {
    return std::tie(self.network_of, self.machine_of, self.load_of, self.guessed, self.cpus,
                    self.settings_digest, self.dissenter);
  }

  CompressedSequence network_of;      // by rank
  CompressedSequence machine_of;      // by network
  CompressedSequence load_of;         // by network
  bool guessed = false;               // some rank could not tell its network
  int cpus = 0;                       // that the job may use, on all machines together
  std::uint64_t settings_digest = 0;  // rank 0's
  Rank dissenter = 0;                 // the first rank with another digest, or 0
};

// A host is a set of ranks that share memory. Hosts too are numbered in order of their lowest rank.
struct HostLayout {
  static auto fields(auto& self) { return std::tie(self.host_of, self.host_count); }

  CompressedSequence host_of;  // by rank
  int host_count = 0;
};

// Takes each rank's card. Whoever has collected them calls it: minirun, or some rank.
std::string summarize(Round round, std::span<const std::string> cards);

// Cards and summaries as printable text, for stores that take nothing else.
std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);

}  // namespace minimpi
