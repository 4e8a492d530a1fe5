#include "launcher/agent/gate.hpp"

#include <algorithm>
#include <cerrno>

#include "runtime/bootstrap/minirun.hpp"
#include "runtime/error.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi::launcher {
namespace {

// Callers from outside the job that may be in mid-handshake. Ranks have no such limit and no
// deadline, since one may be stopped in a debugger.
constexpr std::size_t kMostStrangers = 64;

template <class Record>
void send_record(int socket, const Record& record) {
  os::send_all(socket, {reinterpret_cast<const char*>(&record), sizeof record});
}

}  // namespace

Gate::Gate(EventLoop& loop, const Secret& secret, std::size_t ranks, Admit admit)
    : loop_(loop), secret_(secret), capacity_(ranks + kMostStrangers), admit_(std::move(admit)) {
  os::LocalListener listener = os::listen_local();
  name_ = std::move(listener.name);
  listener_ = Watch(loop, std::move(listener.socket));
  listener_.when_readable([this] { accept(); });
}

void Gate::accept() {
  listener_.when_readable([this] { accept(); });
  os::Descriptor socket = os::accept_connection(listener_.descriptor());
  if (!socket) {
    // Out of descriptors, only a place given up lets the next caller in.
    if (errno == EMFILE) make_room();
    return;
  }
  if (callers_.size() >= capacity_) make_room();
  const pid_t pid = os::peer_process(socket.get());
  const auto caller = callers_.insert(callers_.end(), {Watch(loop_, std::move(socket)), pid});
  send_record(caller->socket.descriptor(), caller->challenge);
  listen_to(caller);
}

void Gate::make_room() {
  if (callers_.empty())
    fail(Fault::system, "too many ranks for the limit on open files (ulimit -n)");
  const auto stranger = std::ranges::find_if_not(callers_, os::is_descendant, &Caller::pid);
  callers_.erase(stranger != callers_.end() ? stranger : callers_.begin());
}

void Gate::listen_to(Callers::iterator caller) {
  caller->socket.when_readable([this, caller] {
    handshake::Response& response = caller->response;
    const int socket = caller->socket.descriptor();
    const std::optional<std::size_t> count = os::receive_some(
        socket, std::as_writable_bytes(std::span(&response, 1)).subspan(caller->received));
    caller->received += count.value_or(0);
    if (count && caller->received < sizeof response) return listen_to(caller);
    if (count && handshake::is_genuine(secret_, caller->challenge, response) &&
        response.callee == kAgent) {
      send_record(socket, handshake::judge(secret_, response, true));
      admit_(response.caller, caller->pid, os::duplicate(socket));
    }
    callers_.erase(caller);
  });
}

}  // namespace minimpi::launcher
