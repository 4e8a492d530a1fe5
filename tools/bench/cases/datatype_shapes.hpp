#pragma once

// The layouts that the datatype cases move. Each is written twice: as an MPI datatype, and as the
// loop that a program would use instead. The loop is both a rival and the check on results.

#include <cstring>

#include "../bench.hpp"

namespace bench {

struct Shape {
  std::string name;  // "family/variant"
  std::size_t array_bytes;
  std::function<MPI_Datatype()> make_type;  // uncommitted
  // Each returns the end of the packed bytes.
  std::function<char*(char* array, char* packed)> pack;
  std::function<char*(char* array, char* packed)> unpack;
  std::function<void(char* array)> evict;
};

// Drops memory from every level of cache. wait_for_evictions() must follow.
inline void evict(const void* data, std::size_t bytes) {
  constexpr std::uintptr_t line = 64;
  const auto first = reinterpret_cast<std::uintptr_t>(data);
  for (std::uintptr_t address = first / line * line; address < first + bytes; address += line) {
#if defined(__x86_64__)
    asm volatile("clflush (%0)" : : "r"(address) : "memory");
#else
    asm volatile("dc civac, %0" : : "r"(address) : "memory");
#endif
  }
}

inline void wait_for_evictions() {
#if defined(__x86_64__)
  asm volatile("mfence" : : : "memory");
#else
  asm volatile("dsb ish" : : : "memory");
#endif
}

// `walk(array, move)` calls `move(first, count)` on each run of T, in packing order.
template <class T, class Walk>
Shape make_shape(std::string name, std::size_t cells, std::function<MPI_Datatype()> make_type,
                 Walk walk) {
  // `walk` is copied, so that the compiler knows that no store changes what it has captured.
  const auto looping = [walk](auto copy) {
    return [walk, copy](char* array, char* packed) {
      Walk{walk}(reinterpret_cast<T*>(array), [&](auto* first, std::size_t count) {
        copy(first, packed, count * sizeof *first);
        packed += count * sizeof *first;
      });
      return packed;
    };
  };
  return {
      std::move(name),
      cells * sizeof(T),
      std::move(make_type),
      looping([](const void* run, char* out, std::size_t bytes) { std::memcpy(out, run, bytes); }),
      looping([](void* run, const char* in, std::size_t bytes) { std::memcpy(run, in, bytes); }),
      [walk](char* array) {
        walk(reinterpret_cast<T*>(array),
             [](auto* first, std::size_t count) { evict(first, count * sizeof *first); });
      }};
}

// Different places below `range`, in no order.
std::vector<int> scattered_places(int count, int range);

const std::vector<Shape>& shapes();

}  // namespace bench
