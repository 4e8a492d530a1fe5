#pragma once

#include <sys/epoll.h>

#include <array>
#include <span>

#include "runtime/os/descriptor.hpp"

namespace minimpi::os {

// Tells which of many descriptors are ready. Its own descriptor is readable when any is.
class PollSet {
 public:
  PollSet();

  int descriptor() const { return epoll_.get(); }

  void watch_reads(int descriptor, void* owner) { set(descriptor, EPOLLIN, owner); }
  void watch_one_read(int descriptor) { set(descriptor, EPOLLIN | EPOLLONESHOT, nullptr); }
  void watch_one_write(int descriptor) { set(descriptor, EPOLLOUT | EPOLLONESHOT, nullptr); }
  void forget(int descriptor);

  // The owners of some ready descriptors, without waiting. Valid until the next call.
  std::span<void* const> ready();

 private:
  void set(int descriptor, unsigned events, void* owner);

  Descriptor epoll_;
  std::array<void*, 64> owners_{};
};

}  // namespace minimpi::os
