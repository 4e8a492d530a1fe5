#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace minimpi {

// The kinds of collective, numbered as in Open MPI's rules files.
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

}  // namespace minimpi
