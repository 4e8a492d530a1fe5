#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "collectives/ops/op.hpp"
#include "datatype/predefined.hpp"

namespace minimpi {

// out[i] = left[i] op right[i] over packed elements at any alignment. `out` may be an operand.
// Returns how many of the bytes it did.
using Loop = std::size_t (*)(std::byte* out, const std::byte* left, const std::byte* right,
                             std::size_t bytes);

// One predefined operation on one kind of element.
struct Kernel {
  void operator()(std::byte* out, const std::byte* left, const std::byte* right,
                  std::size_t bytes) const {
    const std::size_t done =
        bytes >= 32 && vectors != nullptr ? vectors(out, left, right, bytes) : 0;
    if (done != bytes) elements(out + done, left + done, right + done, bytes - done);
  }

  Loop elements = nullptr;  // does all; null if the operation is not defined for the kind
  Loop vectors = nullptr;   // does whole vectors; null if the processor has none for the kind
  std::uint32_t element_size = 0;
  bool order_sensitive = false;
};

// out[i] = in[i] / divisor, where the two may differ in precision. They may be one if they do not.
struct Division {
  // Returns how many of the elements it did.
  using Loop = std::size_t (*)(std::byte* out, const std::byte* in, std::size_t count,
                               double divisor);

  void operator()(std::byte* out, const std::byte* in, std::size_t count, double divisor) const {
    const std::size_t done = vectors != nullptr ? vectors(out, in, count, divisor) : 0;
    elements(out + done * out_size, in + done * in_size, count - done, divisor);
  }

  Loop elements = nullptr;  // as in Kernel
  Loop vectors = nullptr;
  std::uint32_t in_size = 0;
  std::uint32_t out_size = 0;
};

// The two divisions of an average: see average.cpp.
struct Averaging {
  Division before_sum;
  Division after_sum;
};

class KernelTable {
 public:
  Kernel& at(Builtin op, Kind kind) { return kernels_[index(op, kind)]; }
  const Kernel& at(Builtin op, Kind kind) const { return kernels_[index(op, kind)]; }

  Averaging& averaging(Kind kind) { return averaging_[static_cast<std::size_t>(kind)]; }
  const Averaging& averaging(Kind kind) const { return averaging_[static_cast<std::size_t>(kind)]; }

 private:
  static constexpr std::size_t kKinds = static_cast<std::size_t>(Kind::double_double) + 1;
  static std::size_t index(Builtin op, Kind kind) {
    return static_cast<std::size_t>(kind) * kBuiltinCount + static_cast<std::size_t>(op);
  }

  std::array<Kernel, kKinds * kBuiltinCount> kernels_;
  std::array<Averaging, kKinds> averaging_;
};

// Every legal pair of operation and kind, without vector loops.
KernelTable element_kernels();

// For each instruction set that this processor has, best first, what adds its loops to a table.
using AddVectorLoops = void (*)(KernelTable&);
std::vector<AddVectorLoops> vector_instruction_sets();

// With the vector loops of the best of them.
const KernelTable& best_kernels();

}  // namespace minimpi
