#include "runtime/os/inherited_memory.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cstring>
#include <mutex>
#include <utility>

#include "runtime/os/machine.hpp"

namespace minimpi::os {
namespace {

constinit std::mutex copies_mutex;

List<CopyOnFork>& copies() {
  static List<CopyOnFork> list;
  return list;
}

}  // namespace

void share_with_children(Bytes mapped) { ::madvise(mapped.data(), mapped.size(), MADV_DOFORK); }

void include_in_core_dumps(Bytes mapped) { ::madvise(mapped.data(), mapped.size(), MADV_DODUMP); }

CopyOnFork::CopyOnFork(Bytes mapped) : mapped_(mapped) {
  [[maybe_unused]] static const int registered = ::pthread_atfork(
      before_fork, [] { after_fork(false); }, [] { after_fork(true); });
  const std::lock_guard lock(copies_mutex);
  copies().push_back(*this);
}

CopyOnFork::~CopyOnFork() {
  const std::lock_guard lock(copies_mutex);
  if (linked()) unlink();
}

// The parent makes the copies, since it may change the originals as soon as the fork returns.
void CopyOnFork::before_fork() {
  copies_mutex.lock();
  std::uint64_t spare = copies().empty() ? 0 : available_memory();
  for_each_member(copies(), [&](CopyOnFork& each) {
    const std::size_t size = each.mapped_.size();
    if (size > spare) return;
    spare -= size;
    void* snapshot = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (snapshot != MAP_FAILED) each.snapshot_ = std::memcpy(snapshot, each.mapped_.data(), size);
  });
}

void CopyOnFork::after_fork(bool in_child) {
  for_each_member(copies(), [&](CopyOnFork& each) {
    const std::size_t size = each.mapped_.size();
    if (void* snapshot = std::exchange(each.snapshot_, nullptr); snapshot && in_child) {
      ::mremap(snapshot, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, each.mapped_.data());
    } else if (snapshot) {
      ::munmap(snapshot, size);
    }
    each.is_copy_ = in_child;
    if (in_child) each.unlink();  // its own children get private pages as usual
  });
  copies_mutex.unlock();
}

}  // namespace minimpi::os
