#pragma once

#include <cstdint>
#include <memory>

#include "runtime/envelope.hpp"
#include "runtime/os/memory.hpp"
#include "runtime/progress/doorbell.hpp"

namespace minimpi {

// Zeroed, page-aligned memory that this rank has allocated and that its host's ranks can map. Its
// pages go back to the system when it is destroyed, which must be before the runtime is.
class SharedBlock {
 public:
  virtual ~SharedBlock() = default;
  virtual Bytes bytes() const = 0;
  // What another rank passes to SharedMemory::map().
  virtual std::uint64_t offset() const = 0;
};

// The memory that the ranks of one host share. It is one file with no name, so nothing here takes a
// descriptor. Peers are ranks of the job.
class SharedMemory {
 public:
  static constexpr std::size_t kBoardSize = std::size_t{16} << 20;

  // Part of the peer's board, where it posts data for collectives. A board is zero at first, and
  // costs memory only where it is touched. All ranks must cut boards into the same parts, at
  // multiples of 64 KiB: the same part of all boards is mapped together, when first asked for.
  virtual Bytes board(Rank peer, std::size_t offset, std::size_t size) = 0;

  // The pages exist once this returns, so touching them never raises a signal. If the system cannot
  // spare them, it throws Fault::out_of_memory.
  virtual std::unique_ptr<SharedBlock> allocate(std::size_t size) = 0;
  // Maps any range that starts on a page. Only the parts that lie in blocks may be touched.
  virtual os::Mapping map(std::uint64_t offset, std::size_t size) = 0;

  // Whether the peer's process still runs. Unlike Engine::fate_of(), it needs no progress.
  virtual bool is_alive(Rank peer) = 0;

  // To ring after writing something that the peer may be watching.
  virtual Doorbell& doorbell(Rank peer) = 0;

 protected:
  ~SharedMemory() = default;
};

}  // namespace minimpi
