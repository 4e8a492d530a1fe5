#pragma once

#include <cstdint>

namespace minimpi {

// The targets that vector kernels are compiled for. Each includes those before it.
enum class InstructionSet : std::uint8_t {
  baseline,  // what the build assumes: SSE2 on x86-64, NEON on AArch64
  avx2,
  avx512,
  avx512_vbmi,
};

// The best that this processor runs.
inline InstructionSet best_instruction_set() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma")) {
    return InstructionSet::baseline;
  }
  if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512bw")) {
    return InstructionSet::avx2;
  }
  return __builtin_cpu_supports("avx512vbmi") ? InstructionSet::avx512_vbmi
                                              : InstructionSet::avx512;
#else
  return InstructionSet::baseline;
#endif
}

}  // namespace minimpi
