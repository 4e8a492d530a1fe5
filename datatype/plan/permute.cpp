// Highway 1.0 has no permutation of bytes across a whole vector, so this kernel uses intrinsics.

#include "datatype/plan/kernels.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace minimpi {

#if defined(__x86_64__)
namespace {

// NOLINTBEGIN(portability-simd-intrinsics)
[[gnu::target("avx512bw,avx512vbmi")]] void permute_vbmi(const Permutation& permutation, Strided to,
                                                         Strided from, std::size_t count) {
  const __m512i source = _mm512_loadu_si512(permutation.source.data());
  const __mmask64 from_mask = permutation.from_mask;
  const __mmask64 to_mask = permutation.to_mask;
#pragma GCC unroll 2
  for (std::size_t i = 0; i < count; ++i) {
    const __m512i bytes = _mm512_maskz_loadu_epi8(from_mask, from[i]);
    _mm512_mask_storeu_epi8(to[i], to_mask, _mm512_maskz_permutexvar_epi8(to_mask, source, bytes));
  }
}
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
