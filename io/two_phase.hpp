#pragma once

#include <vector>

#include "collectives/context.hpp"
#include "io/disk_thread.hpp"
#include "io/hints.hpp"
#include "io/independent.hpp"

namespace minimpi::io {

// One rank's part in a collective read or write. The views of all ranks must be ascending.
struct CollectiveAccess {
  PosixFile& file;
  FileMapping& mapping;
  DiskJob& disk;
  Portion portion;

  // The same on all ranks.
  Hints hints;
  std::size_t block_size;
  bool all_local;

  // The results. Unless it was aggregated, nothing has been moved yet.
  bool aggregated = false;
  std::size_t moved = 0;
};

// The first rank of each host, then the second of each, and so on. `wanted` is 0 for the default.
std::vector<Rank> choose_aggregators(const Communicator& comm, std::size_t wanted);

// Finds out whether it pays to send the data through aggregators, and if so does that.
Task aggregate_if_useful(Context& ctx, CollectiveAccess& access);

}  // namespace minimpi::io
