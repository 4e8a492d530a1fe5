#include "runtime/os/poll_set.hpp"

namespace minimpi::os {

PollSet::PollSet() : epoll_(checked(::epoll_create1(EPOLL_CLOEXEC), "create an epoll set")) {}

void PollSet::set(int descriptor, unsigned events, void* owner) {
  epoll_event event{events, {owner}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, descriptor, &event) == 0) return;
  checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event), "watch a socket");
}

void PollSet::forget(int descriptor) {
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

std::span<void* const> PollSet::ready() {
  std::array<epoll_event, std::tuple_size_v<decltype(owners_)>> events;
  const int result = ::epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  const std::size_t count = result > 0 ? static_cast<std::size_t>(result) : 0;
  for (std::size_t i = 0; i < count; ++i) owners_[i] = events[i].data.ptr;
  return {owners_.data(), count};
}

}  // namespace minimpi::os
