#include "runtime/os/memory.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace minimpi::os {

Descriptor create_nameless_memory(std::size_t size) {
  Descriptor memory(checked(::memfd_create("minimpi", MFD_CLOEXEC), "create shared memory"));
  checked(::ftruncate(memory.get(), static_cast<off_t>(size)), "size shared memory");
  return memory;
}

void populate(ConstBytes shared) {
  const auto start = reinterpret_cast<std::uintptr_t>(shared.data());
  const std::size_t into_page = start % static_cast<std::size_t>(::getpagesize());
  ::madvise(const_cast<std::byte*>(shared.data()) - into_page, into_page + shared.size(),
            MADV_POPULATE_READ);
}

// glibc raises its thresholds to suit the largest block that has been freed. mallopt would fix
// them.
void keep_freed_memory() {
  void* volatile block = std::malloc(16 << 20);
  std::free(block);
}

Mapping::Mapping(const Descriptor& memory, std::size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (start == MAP_FAILED) fail_errno("map shared memory");
  bytes_ = {static_cast<std::byte*>(start), size};
  ::madvise(start, size, MADV_DONTFORK);
  ::madvise(start, size, MADV_DONTDUMP);
}

Mapping::~Mapping() { ::munmap(bytes_.data(), bytes_.size()); }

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
