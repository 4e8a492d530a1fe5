#include "runtime/os/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "runtime/error.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::os {
namespace {

// The limit on file sizes covers memory files too, and the kernel enforces it with a signal.
void check_file_size_limit(std::uint64_t size) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return;
  fail(Fault::out_of_memory, "shared memory needs a file of {} KiB, but `ulimit -f` allows {} KiB",
       (size + 1023) / 1024, limit.rlim_cur / 1024);
}

}  // namespace

Descriptor create_nameless_memory(std::size_t size) {
  check_file_size_limit(size);
  Descriptor memory(checked(::memfd_create("minimpi", MFD_CLOEXEC), "create shared memory"));
  checked(::ftruncate(memory.get(), static_cast<off_t>(size)), "size shared memory");
  return memory;
}

void require_free_memory(std::size_t size) {
  constexpr std::size_t kWorthAsking = 8 << 20;
  if (size < kWorthAsking) return;
  if (const std::uint64_t spare = available_memory(); size > spare) {
    fail(Fault::out_of_memory, "{} MiB of memory are wanted, and {} MiB are available", size >> 20,
         spare >> 20);
  }
}

void commit_pages(const Descriptor& memory, std::uint64_t offset, std::size_t size) {
  check_file_size_limit(offset + size);
  // A signal undoes the call that it interrupts, so short steps keep a profiler from stopping us.
  constexpr std::size_t kStep = 1 << 20;
  for (std::size_t done = 0; done < size; done += kStep) {
    // The host's other ranks may be taking memory at the same time.
    if (done != 0 && done % (16 * kStep) == 0) require_free_memory(size - done);
    const auto start = static_cast<off_t>(offset + done);
    const auto length = static_cast<off_t>(std::min(kStep, size - done));
    if (TEMP_FAILURE_RETRY(::fallocate(memory.get(), 0, start, length)) != 0) {
      fail(Fault::out_of_memory, "cannot allocate {} bytes of shared memory: {}", size,
           std::generic_category().message(errno));
    }
  }
}

void discard_pages(const Descriptor& memory, std::uint64_t offset, std::size_t size) {
  ::fallocate(memory.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(size));
}

void populate(ConstBytes shared) {
  constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ, which glibc names only from 2.35 on
  const auto start = reinterpret_cast<std::uintptr_t>(shared.data());
  const std::size_t into_page = start % static_cast<std::size_t>(::getpagesize());
  ::madvise(const_cast<std::byte*>(shared.data()) - into_page, into_page + shared.size(),
            kPopulateRead);
}

// When a block that it had mapped is freed, glibc raises its threshold for mapping to that size, up
// to 32 MiB, and its threshold for trimming to twice that. mallopt would stop them from adapting.
void keep_freed_memory(std::size_t bytes) {
  void* volatile block = std::malloc(std::min<std::size_t>(bytes / 2, 31 << 20));
  std::free(block);
}

Mapping::Mapping(const Descriptor& memory, std::size_t size, std::uint64_t offset) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(),
                       static_cast<off_t>(offset));
  if (start == MAP_FAILED) {
    fail(Fault::out_of_memory, "cannot map {} bytes of shared memory: {}", size,
         std::generic_category().message(errno));
  }
  bytes_ = {static_cast<std::byte*>(start), size};
  ::madvise(start, size, MADV_DONTFORK);
  ::madvise(start, size, MADV_DONTDUMP);
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

bool read_process_memory(int process, std::uint64_t address, Bytes out) {
  while (!out.empty()) {  // one call moves at most 2 GiB
    const iovec here{out.data(), out.size()};
    const iovec there{reinterpret_cast<void*>(address), out.size()};
    const ssize_t count = ::process_vm_readv(process, &here, 1, &there, 1, 0);
    if (count <= 0) return false;
    out = out.subspan(static_cast<std::size_t>(count));
    address += static_cast<std::uint64_t>(count);
  }
  return true;
}

void Lifeline::hold() {
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutex_init(&mutex_, &attributes);
  ::pthread_mutexattr_destroy(&attributes);
  ::pthread_mutex_lock(&mutex_);
}

void Lifeline::let_go() { ::pthread_mutex_unlock(&mutex_); }

bool Lifeline::is_held() {
  const int result = ::pthread_mutex_trylock(&mutex_);
  if (result == EBUSY) return true;
  if (result == EOWNERDEAD) ::pthread_mutex_consistent(&mutex_);
  let_go();
  return false;
}

}  // namespace minimpi::os
