#include "launcher/links/tunnel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace minimpi::launcher {
namespace {

// One direction of the tunnel.
class Copier {
 public:
  Copier(const AuthenticatedSocket& from, const AuthenticatedSocket& to) : from_(from), to_(to) {}

  // Copies what it can without waiting, and returns what to wait for: no descriptor at the end.
  pollfd advance() {
    while (!ended_) {
      if (!flush()) return {to_.get(), POLLOUT, 0};
      const std::optional<std::size_t> count = from_.receive_some(buffer_);
      if (count == 0U && !from_.has_unread()) return {from_.get(), POLLIN, 0};
      unsent_ = ConstBytes(buffer_).first(count.value_or(0));
      ended_ = !count;
      if (ended_) ::shutdown(to_.get(), SHUT_WR);
    }
    return {-1, 0, 0};
  }

 private:
  // Returns whether all is sent. If nobody reads any more, it is dropped, since that side's last
  // bytes may still be on their way in the other direction.
  bool flush() {
    if (unsent_.empty() && !to_.has_unsent()) return true;
    const std::optional<std::size_t> count = to_.send_some(unsent_);
    unsent_ = unsent_.subspan(count.value_or(unsent_.size()));
    return !count || (unsent_.empty() && !to_.has_unsent());
  }

  const AuthenticatedSocket& from_;
  const AuthenticatedSocket& to_;
  std::array<std::byte, 65536> buffer_{};
  ConstBytes unsent_;
  bool ended_ = false;
};

}  // namespace

void tunnel(const AuthenticatedSocket& one, const AuthenticatedSocket& other) {
  Copier forth(one, other);
  Copier back(other, one);
  while (true) {
    std::array waits = {forth.advance(), back.advance()};
    if (waits[0].fd < 0 && waits[1].fd < 0) return;
    ::poll(waits.data(), waits.size(), -1);
  }
}

}  // namespace minimpi::launcher
