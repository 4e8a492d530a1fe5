#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace minimpi {

class Settings;
struct Setting;

// Numbered as in Open MPI's rules files.
enum class Collective : std::uint8_t {
  allgather,
  allgatherv,
  allreduce,
  alltoall,
  alltoallv,
  alltoallw,
  barrier,
  bcast,
  exscan,
  gather,
  gatherv,
  reduce,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  scatter,
  scatterv,
  other,  // not in the catalogue: a neighbour exchange, or a step in making a communicator
};

inline constexpr std::size_t kCollectiveCount = static_cast<std::size_t>(Collective::other);

inline constexpr std::array<std::string_view, kCollectiveCount> kCollectiveNames = {
    "allgather",      "allgatherv",
    "allreduce",      "alltoall",
    "alltoallv",      "alltoallw",
    "barrier",        "bcast",
    "exscan",         "gather",
    "gatherv",        "reduce",
    "reduce_scatter", "reduce_scatter_block",
    "scan",           "scatter",
    "scatterv"};

constexpr std::string_view name_of(Collective collective) {
  return kCollectiveNames.at(static_cast<std::size_t>(collective));
}

// The `coll.*` part of the settings table.
void add_collective_rows(std::vector<Setting>& rows);

// Applies one of Open MPI's parameters, as in `--mca coll_tuned_reduce_algorithm 3`. Returns false
// unless the name starts with "coll_tuned_"; throws if it does and the name or value is bad.
bool set_mca_parameter(Settings& settings, std::string_view name, std::string_view value,
                       std::string_view origin);

}  // namespace minimpi
