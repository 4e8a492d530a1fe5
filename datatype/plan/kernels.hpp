#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "datatype/instruction_set.hpp"

// The inner loops. None of them reads or writes a byte outside the blocks that it is given.
namespace minimpi {

// Places that lie `stride` bytes apart.
struct Strided {
  std::byte* operator[](std::size_t index) const {
    return first + static_cast<std::ptrdiff_t>(index) * stride;
  }
  Strided operator+(std::ptrdiff_t bytes) const { return {first + bytes, stride}; }
  Strided from(std::size_t index) const { return {(*this)[index], stride}; }
  std::byte* next() { return std::exchange(first, first + stride); }

  std::byte* first;
  std::ptrdiff_t stride;
};

// Places that lie at a list of offsets.
struct Listed {
  Listed operator+(std::ptrdiff_t bytes) const { return {base + bytes, offsets}; }
  Listed from(std::size_t index) const { return {base, offsets + index}; }
  std::byte* next() { return base + *offsets++; }

  std::byte* base;
  const std::uint32_t* offsets;
};

// Copy `count` blocks of `size` bytes. Each set is compiled for a narrow range of sizes.
struct BlockKernels {
  void (*strided)(Strided to, Strided from, std::size_t count, std::size_t size);
  void (*gather)(Strided to, Listed from, std::size_t count, std::size_t size);
  void (*scatter)(Listed to, Strided from, std::size_t count, std::size_t size);
  // Block j of from[i] becomes block i of to[j], for all i < rows and j < columns.
  void (*transpose)(Strided to, Strided from, std::size_t rows, std::size_t columns,
                    std::size_t size);
};

// One of a series of things: where it starts in memory, and where it ends among the packed bytes.
struct Part {
  std::int64_t offset;
  std::size_t end;
};

struct Kernels {
  const BlockKernels& (*for_size)(std::size_t size);
  // Copy runs of any sizes. `packed` is the first of them, which starts at packed byte `start`.
  void (*pack_runs)(std::byte* memory, std::span<const Part> runs, std::size_t start,
                    std::byte* packed);
  void (*unpack_runs)(std::byte* memory, std::span<const Part> runs, std::size_t start,
                      std::byte* packed);
};

const Kernels& kernels_for(InstructionSet instructions);

// Moves many small runs at once: one masked load, one permutation of bytes and one masked store.
struct Permutation {
  static constexpr std::size_t kWidth = 64;

  std::ptrdiff_t from_offset = 0;
  std::ptrdiff_t to_offset = 0;
  std::uint64_t from_mask = 0;
  std::uint64_t to_mask = 0;
  std::array<std::uint8_t, kWidth> source{};  // of each byte stored
};

// Applies all the permutations at each of `count` places.
using PermuteKernel = void (*)(std::span<const Permutation>, Strided to, Strided from,
                               std::size_t count);

// Null where there is no such instruction.
PermuteKernel permute_kernel_for(InstructionSet instructions);

}  // namespace minimpi
