// Highway compiles this file once for each instruction set, by including it in itself.

#include "datatype/plan/kernels.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

// Highway compiles this file once for each instruction set; these are those of InstructionSet.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_BASELINE_TARGETS))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datatype/plan/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace minimpi::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kLine = 64;
constexpr std::ptrdiff_t kPage = 4096;
// From here on, the C library's copy is faster than a loop of vectors.
constexpr std::size_t kLongRun = 2048;

template <class T>
HWY_INLINE T* lanes_at(std::byte* address) {
  return reinterpret_cast<T*>(address);
}

// The ways to copy one block. Exactly `width` bytes:
template <std::size_t width>
struct Exact {
  static constexpr std::size_t kWidest = width;
  static constexpr bool kOneMove = true;
  static HWY_INLINE void copy(std::byte* to, std::byte* from, std::size_t /*size*/ = width) {
    if constexpr (width <= 16 || HWY_MAX_BYTES <= 16) {
      std::memcpy(to, from, width);
    } else {
      const hn::CappedTag<std::uint8_t, width> tag;
      for (std::size_t i = 0; i < width; i += hn::Lanes(tag)) {
        hn::StoreU(hn::LoadU(tag, lanes_at<std::uint8_t>(from + i)), tag,
                   lanes_at<std::uint8_t>(to + i));
      }
    }
  }
};

// Three floats or three doubles, as points in space are:
template <std::size_t width>
struct Triple {
  static constexpr std::size_t kWidest = 3 * width;
  static constexpr bool kOneMove = false;
  static HWY_INLINE void copy(std::byte* to, std::byte* from, std::size_t /*size*/) {
    Exact<2 * width>::copy(to, from);
    Exact<width>::copy(to + 2 * width, from + 2 * width);
  }
};

// Up to twice `width` bytes, in two moves that overlap:
template <std::size_t width>
struct Overlapped {
  static constexpr std::size_t kWidest = 2 * width;
  static constexpr bool kOneMove = false;
  static HWY_INLINE void copy(std::byte* to, std::byte* from, std::size_t size) {
    Exact<width>::copy(to, from);
    Exact<width>::copy(to + size - width, from + size - width);
  }
};

// More than a cache line:
struct Lines {
  static constexpr std::size_t kWidest = SIZE_MAX;
  static HWY_INLINE void copy(std::byte* to, std::byte* from, std::size_t size) {
    Exact<kLine>::copy(to, from);
    // A store within one line is cheaper than a load within one.
    std::size_t done = kLine - reinterpret_cast<std::uintptr_t>(to) % kLine;
    // Unrolled, it reads uncached memory a fifth faster.
    while (done + 4 * kLine < size) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i, done += kLine) Exact<kLine>::copy(to + done, from + done);
    }
    for (; done + kLine < size; done += kLine) Exact<kLine>::copy(to + done, from + done);
    Exact<kLine>::copy(to + size - kLine, from + size - kLine);
  }
};

struct Long {
  static constexpr std::size_t kWidest = SIZE_MAX;
  static HWY_INLINE void copy(std::byte* to, std::byte* from, std::size_t size) {
    std::memcpy(to, from, size);
  }
};

// A size that changes from block to block:
struct AnySize {
  static HWY_INLINE void copy(std::byte* to, std::byte* from, std::size_t size) {
    if (size > kLine) {
      return size < kLongRun ? Lines::copy(to, from, size) : Long::copy(to, from, size);
    }
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // No branch to mispredict. Only here are masked bytes sure to stay untouched.
    const hn::Full512<std::uint8_t> tag;
    const auto mask = hn::FirstN(tag, size);
    hn::BlendedStore(hn::MaskedLoad(mask, tag, lanes_at<std::uint8_t>(from)), mask, tag,
                     lanes_at<std::uint8_t>(to));
#else
    if (size >= 32) return Overlapped<32>::copy(to, from, size);
    if (size >= 16) return Overlapped<16>::copy(to, from, size);
    if (size >= 8) return Overlapped<8>::copy(to, from, size);
    if (size >= 4) return Overlapped<4>::copy(to, from, size);
    return size >= 2 ? Overlapped<2>::copy(to, from, size) : Exact<1>::copy(to, from);
#endif
  }
};

// Copies all but the last `count % step` blocks, in steps that the compiler unrolls.
template <class Block, std::size_t step, class To, class From>
HWY_INLINE void copy_steps(To& to, From& from, std::size_t& count, std::size_t size) {
#pragma GCC unroll 1
  for (; count >= step; count -= step) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < step; ++i) Block::copy(to.next(), from.next(), size);
  }
}

HWY_INLINE bool crosses_pages(const Strided& places) { return std::abs(places.stride) >= kPage; }
HWY_INLINE bool crosses_pages(const Listed& /*places*/) { return false; }

// Whether so many places share one offset in their pages that no cache near the core holds them.
HWY_INLINE bool thrash(const Strided& places, std::size_t count) {
  return count >= 2048 && places.stride % kPage == 0;
}
HWY_INLINE bool thrash(const Listed& /*places*/, std::size_t /*count*/) { return false; }

// Misses that conflict are served sooner when they come more slowly, a call apart.
template <class To, class From>
HWY_NOINLINE void copy_thrashing(To to, From from, std::size_t count, std::size_t size) {
  copy_steps<Long, 1>(to, from, count, size);
}

// Unrolling keeps more cache misses in flight. But it slows blocks that take several moves, unless
// they are short and gathered, and blocks that each lie on a page of their own.
template <class Block, class To, class From>
HWY_INLINE void copy_blocks(To to, From from, std::size_t count, std::size_t size) {
  if constexpr (Block::kWidest <= kLine) {
    if (thrash(to, count) || thrash(from, count)) return copy_thrashing(to, from, count, size);
    constexpr bool light =
        Block::kWidest <= 16 && (Block::kOneMove || std::is_same_v<From, Listed>);
    if (!crosses_pages(to) && !crosses_pages(from))
      copy_steps<Block, light ? 8 : 2>(to, from, count, size);
  }
  copy_steps<Block, 1>(to, from, count, size);
}

// Where numbers land side by side, one store takes several: stores are scarcer than loads.
template <class T, class From>
void copy_numbers(Strided to, From from, std::size_t count, std::size_t size) {
  constexpr std::size_t kLanes = 16 / sizeof(T);
  const bool gathers = to.stride == sizeof(T) && !crosses_pages(from);
  for (; gathers && count >= 8; count -= 8) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 8; i += kLanes, to.first += 16) {
      T lanes [[gnu::vector_size(16)]] = {};
#pragma GCC unroll 4
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        T number = 0;
        std::memcpy(&number, from.next(), sizeof number);
        lanes[lane] = number;
      }
      std::memcpy(to.first, &lanes, sizeof lanes);
    }
  }
  if (count != 0) copy_blocks<Exact<sizeof(T)>>(to, from, count, size);
}

// Takes a few rows at a time, so that their cache lines are used up before they are evicted.
template <class Block>
void transpose_blocks(Strided to, Strided from, std::size_t rows, std::size_t columns,
                      std::size_t size) {
  constexpr std::size_t kRows = 8;
  const auto step = static_cast<std::ptrdiff_t>(size);
  for (std::size_t row = 0; row < rows; row += kRows) {
    for (std::size_t column = 0; column < columns; ++column) {
      copy_blocks<Block>(Strided{to[column] + row * size, step}, from.from(row) + step * column,
                         std::min(kRows, rows - row), size);
    }
  }
}

#if HWY_TARGET == HWY_SCALAR

template <class T>
void transpose_lanes(Strided to, Strided from, std::size_t rows, std::size_t columns,
                     std::size_t size) {
  transpose_blocks<Exact<sizeof(T)>>(to, from, rows, columns, size);
}

#else

// Transposes a square of n vectors in registers: log2(n) rounds of parting even and odd lanes.
template <class T, std::size_t n>
HWY_INLINE void transpose_square(Strided to, Strided from) {
  const hn::CappedTag<T, n> tag;
  hn::Vec<decltype(tag)> rows[n];
  hn::Vec<decltype(tag)> parted[n];
#pragma GCC unroll 16
  for (std::size_t i = 0; i < n; ++i) rows[i] = hn::LoadU(tag, lanes_at<T>(from.next()));
#pragma GCC unroll 4
  for (std::size_t round = 1; round < n; round *= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < n / 2; ++i) {
      parted[i] = hn::ConcatEven(tag, rows[2 * i + 1], rows[2 * i]);
      parted[n / 2 + i] = hn::ConcatOdd(tag, rows[2 * i + 1], rows[2 * i]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < n; ++i) rows[i] = parted[i];
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < n; ++i) hn::StoreU(rows[i], tag, lanes_at<T>(to.next()));
}

template <class T, std::size_t n = std::min<std::size_t>(8, HWY_MAX_BYTES / sizeof(T))>
void transpose_lanes(Strided to, Strided from, std::size_t rows, std::size_t columns,
                     std::size_t size) {
  if (rows < n || columns < n) {
    if constexpr (n * sizeof(T) > 16)
      return transpose_lanes<T, n / 2>(to, from, rows, columns, size);
    return transpose_blocks<Exact<sizeof(T)>>(to, from, rows, columns, size);
  }
  // The last square of a row or column steps back to fit, and does some cells again.
  for (std::size_t next_row = 0; next_row < rows; next_row += n) {
    const std::size_t row = std::min(next_row, rows - n);
    for (std::size_t next_column = 0; next_column < columns; next_column += n) {
      const std::size_t column = std::min(next_column, columns - n);
      transpose_square<T, n>({to[column] + row * sizeof(T), to.stride},
                             {from[row] + column * sizeof(T), from.stride});
    }
  }
}

#endif

template <class Block, auto transpose = transpose_blocks<Block>>
constexpr BlockKernels kBlockKernels{copy_blocks<Block, Strided, Strided>,
                                     copy_blocks<Block, Strided, Listed>,
                                     copy_blocks<Block, Listed, Strided>, transpose};

template <class T>
constexpr BlockKernels kNumberKernels{copy_numbers<T, Strided>, copy_numbers<T, Listed>,
                                      copy_blocks<Exact<sizeof(T)>, Listed, Strided>,
                                      transpose_lanes<T>};

const BlockKernels& block_kernels_for(std::size_t size) {
  if (size == 1) return kBlockKernels<Exact<1>>;
  if (size == 2) return kBlockKernels<Exact<2>>;
  if (size == 3) return kBlockKernels<Overlapped<2>>;
  if (size == 4) return kNumberKernels<std::uint32_t>;
  if (size < 8) return kBlockKernels<Overlapped<4>>;
  if (size == 8) return kNumberKernels<std::uint64_t>;
  if (size == 12) return kBlockKernels<Triple<4>>;
  if (size < 16) return kBlockKernels<Overlapped<8>>;
  if (size == 16) return kBlockKernels<Exact<16>>;
  if (size == 24) return kBlockKernels<Triple<8>>;
  if (size < 32) return kBlockKernels<Overlapped<16>>;
  if (size == 32) return kBlockKernels<Exact<32>>;
  if (size < 64) return kBlockKernels<Overlapped<32>>;
  if (size == 64) return kBlockKernels<Exact<64>, nullptr>;
  if (size <= 128) return kBlockKernels<Overlapped<64>, nullptr>;
  if (size < kLongRun) return kBlockKernels<Lines, nullptr>;
  return kBlockKernels<Long, nullptr>;
}

template <bool packing>
void copy_runs(std::byte* memory, std::span<const Part> runs, std::size_t start,
               std::byte* packed) {
  for (const Part& run : runs) {
    const std::size_t size = run.end - start;
    start = run.end;
    packing ? AnySize::copy(packed, memory + run.offset, size)
            : AnySize::copy(memory + run.offset, packed, size);
    packed += size;
  }
}

constexpr Kernels kKernels{block_kernels_for, copy_runs<true>, copy_runs<false>};

}  // namespace
}  // namespace minimpi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace minimpi {

const Kernels& kernels_for([[maybe_unused]] InstructionSet instructions) {
#if HWY_TARGETS & HWY_AVX3
  if (instructions >= InstructionSet::avx512) return N_AVX3::kKernels;
#endif
#if HWY_TARGETS & HWY_AVX2
  if (instructions >= InstructionSet::avx2) return N_AVX2::kKernels;
#endif
  return HWY_NAMESPACE::kKernels;
}

}  // namespace minimpi
#endif
