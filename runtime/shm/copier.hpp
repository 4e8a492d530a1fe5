#pragma once

#include <array>
#include <cstdint>

#include "runtime/payload.hpp"

namespace minimpi::shm {

// Copies long pieces into memory that another core will read.
//
// The expensive thing is to write a line that the other core still has in its cache. How expensive
// depends on the processor and on how far apart the cores are, and the scheduler may change that
// at any time. So every few megabytes a copier times each method on real pieces, and then keeps to
// the fastest.
class Copier {
 public:
  static constexpr std::size_t kShortestPiece = 4096;

  void copy(const Payload& from, std::size_t offset, Bytes to);

 private:
  enum class Method : std::uint8_t {
    direct,
    streamed,  // past the caches, which spares the writer and makes the reader go to memory
    staged,    // packed in our own cache, then moved by memcpy, which overwrites without fetching
  };

  static void copy_by(Method method, const Payload& from, std::size_t offset, Bytes to);
  void try_next_method(const Payload& from, std::size_t offset, Bytes to);

  Method method_ = Method::direct;
  std::int64_t bytes_to_trial_ = 4 << 20;  // by when no page is new any more
  unsigned trial_step_ = 0;
  std::array<float, 3> best_pace_{};  // nanoseconds per byte, by method
};

}  // namespace minimpi::shm
