#pragma once

#include <pthread.h>

#include <cstdint>

#include "runtime/os/descriptor.hpp"
#include "runtime/payload.hpp"

namespace minimpi::os {

// The page size of any system divides this.
inline constexpr std::size_t kLargestPage = 64 << 10;

// Zeroed memory with no name in any file system. A page costs nothing until it is touched, and
// all are freed when the last descriptor and mapping are gone.
Descriptor create_nameless_memory(std::size_t size);

// Throws Fault::out_of_memory if the machine or this control group cannot spare so many bytes. The
// kernel would grant them, and then kill some process.
void require_free_memory(std::size_t size);
// Gives that range of the file its pages, or throws Fault::out_of_memory. The file grows as needed.
void commit_pages(const Descriptor& memory, std::uint64_t offset, std::size_t size);
// Frees them. The range reads as zeroes again.
void discard_pages(const Descriptor& memory, std::uint64_t offset, std::size_t size);

// Maps these pages now, making any that are new. That costs a fraction of a fault for each, and
// spares the calls that follow. Kernels before 5.14 ignore it.
void populate(ConstBytes shared);

// Has malloc keep up to 32 MiB of freed memory, where at first it keeps 128 KiB. A program that
// allocates its work arrays in each step then finds their pages again. MALLOC_* settings still win.
void keep_freed_memory(std::size_t bytes);

// A shared mapping, which forked children and core dumps leave out.
class Mapping {
 public:
  Mapping() = default;
  Mapping(const Descriptor& memory, std::size_t size, std::uint64_t offset = 0);
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  std::byte* data() const { return bytes_.data(); }
  std::size_t size() const { return bytes_.size(); }

 private:
  Bytes bytes_;
};

// False if the system forbids it, as containers and Yama often do, or the memory is not there.
bool read_process_memory(int process, std::uint64_t address, Bytes out);

// Tells other processes whether a thread lives: a robust mutex, which the kernel marks when its
// holder dies. It lies in shared memory.
class Lifeline {
 public:
  void hold();
  void let_go();
  // Meaningful once hold() has returned.
  bool is_held();

 private:
  pthread_mutex_t mutex_;
};

}  // namespace minimpi::os
