#pragma once

#include <array>
#include <cstdint>

#include "runtime/payload.hpp"

namespace minimpi {

// Copies into memory that another core will read.
//
// The expensive thing is to write a line that the other core still has in its cache. How expensive
// depends on the processor and on how far apart the cores are, and the scheduler may change that
// at any time. So every few megabytes a copier times each method on real pieces, and then keeps to
// the fastest.
class Copier {
 public:
  explicit Copier(bool timed = true) : timed_(timed) {}

  void copy(const Payload& from, std::size_t offset, Bytes to) {
    constexpr std::size_t kShortestToChoose = 4096;
    if (to.size() < kShortestToChoose || !timed_) return from.read(offset, to);
    (from.contiguous() ? plain_ : packing_).copy(from, offset, to);
  }

 private:
  enum class Method : std::uint8_t {
    direct,
    streamed,  // past the caches, which spares the writer and makes the reader go to memory
    staged,    // packed in our own cache, then moved by memcpy, which overwrites without fetching
  };

  class Chooser {
   public:
    void copy(const Payload& from, std::size_t offset, Bytes to);

   private:
    static constexpr unsigned kRounds = 5;

    static void copy_by(Method method, const Payload& from, std::size_t offset, Bytes to);
    void try_next_method(const Payload& from, std::size_t offset, Bytes to);

    Method method_ = Method::direct;
    std::int64_t bytes_to_trial_ = 4 << 20;  // by when no page is new any more
    unsigned trial_step_ = 0;
    std::array<float, kRounds> paces_{};  // nanoseconds per byte, of the method on trial
    std::array<float, 3> median_pace_{};  // by method
  };

  bool timed_;
  Chooser plain_;
  Chooser packing_;
};

}  // namespace minimpi
