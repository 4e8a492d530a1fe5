// Highway 1.0 has no permutation of bytes across a whole vector, so this kernel uses intrinsics.

#include "datatype/plan/kernels.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace minimpi {

#if defined(__x86_64__)
namespace {

// NOLINTBEGIN(portability-simd-intrinsics)
#define MINIMPI_VBMI gnu::target("avx512bw,avx512vbmi")

// A permutation in registers.
struct LoadedPermutation {
  [[MINIMPI_VBMI]] explicit LoadedPermutation(const Permutation& from)
      : source(_mm512_loadu_si512(from.source.data())),
        from_mask(from.from_mask),
        to_mask(from.to_mask) {}

  [[MINIMPI_VBMI]] void apply(std::byte* to, const std::byte* from) const {
    const __m512i bytes = _mm512_maskz_loadu_epi8(from_mask, from);
    _mm512_mask_storeu_epi8(to, to_mask, _mm512_maskz_permutexvar_epi8(to_mask, source, bytes));
  }

  __m512i source;
  __mmask64 from_mask;
  __mmask64 to_mask;
};

// The processor does not fetch ahead of masked accesses by itself. Always inlined, because GCC
// drops calls to a function that only prefetches.
[[gnu::always_inline]] inline void fetch_ahead(Strided to, Strided from, std::size_t left) {
  constexpr std::size_t kAhead = 48;
  if (left <= kAhead) return;
  __builtin_prefetch(to[kAhead]);
  __builtin_prefetch(from[kAhead]);
}

[[MINIMPI_VBMI]] void permute_vbmi(std::span<const Permutation> windows, Strided to, Strided from,
                                   std::size_t count) {
  if (windows.size() == 1) {
    const LoadedPermutation only(windows[0]);
    to.first += windows[0].to_offset;
    from.first += windows[0].from_offset;
    for (; count != 0; --count) {
      fetch_ahead(to, from, count);
      only.apply(to.next(), from.next());
    }
    return;
  }
  for (; count != 0; --count, to.next(), from.next()) {
    for (const Permutation& window : windows) {
      fetch_ahead(to + window.to_offset, from + window.from_offset, count);
      LoadedPermutation(window).apply(to.first + window.to_offset, from.first + window.from_offset);
    }
  }
}

#undef MINIMPI_VBMI
// NOLINTEND(portability-simd-intrinsics)

}  // namespace
#endif

PermuteKernel permute_kernel_for([[maybe_unused]] InstructionSet instructions) {
#if defined(__x86_64__)
  if (instructions == InstructionSet::avx512_vbmi) return permute_vbmi;
#endif
  return nullptr;
}

}  // namespace minimpi
