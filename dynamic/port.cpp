#include "dynamic/port.hpp"

#include <poll.h>

#include "runtime/bootstrap/card.hpp"
#include "runtime/error.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/net/service_thread.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/socket.hpp"
#include "runtime/os/text.hpp"
#include "runtime/transport/tcp/connector.hpp"

namespace minimpi::dynamic {
namespace {

constexpr std::string_view kPortPrefix = "minimpi";
constexpr std::size_t kKeyDigits = 32;

std::string own_network() {
  const Location own = Location::of_this_process(0);
  return fmt::format("{:x}", derive_context(own.machine, own.network));
}

Identity identity_for_port(const Runtime& runtime, std::string_view key) {
  Identity identity = tcp::identity_under(runtime.settings(), {});
  identity.secret = derive_secret({}, key);
  return identity;
}

Endpoint unix_socket_of(const Identity& port) {
  return {"@minimpi-port-" + secret_to_text(derive_secret(port.secret, "socket")).substr(0, 24)};
}

// The connection between two leaders. The one that accepts speaks first, so a caller that has given
// up waiting is found out before anything depends on it.
class LeaderSocket {
 public:
  LeaderSocket(Runtime& runtime, Communicator group, control::Socket socket)
      : runtime_(runtime), group_(std::move(group)), socket_(std::move(socket)) {}
  LeaderSocket(const LeaderSocket&) = delete;
  LeaderSocket& operator=(const LeaderSocket&) = delete;
  // This also ends the service thread's watch, which has a descriptor of its own.
  ~LeaderSocket() { os::hang_up(socket_.descriptor()); }

  void send(const std::string& text) { socket_.send({control::Kind::card, 0, text}); }

  // Nothing if the other side has hung up, or the deadline has passed.
  std::optional<std::string> receive(Clock::time_point deadline = kNever) {
    while (true) {
      if (auto message = socket_.try_receive()) return std::move(message->body);
      if (socket_.ended()) return std::nullopt;
      const auto readable = std::make_shared<Inbox<bool>>(runtime_);
      runtime_.service().watch(socket_.descriptor(), [readable] {
        readable->push(true);
        return false;
      });
      if (!readable->pop(&group_, deadline)) return std::nullopt;
    }
  }

  bool ended() const { return socket_.ended(); }

 private:
  Runtime& runtime_;
  Communicator group_;
  control::Socket socket_;
};

// Were both to send first, two long texts could block each other.
Swap swap_over(const std::shared_ptr<LeaderSocket>& socket, bool sends_first) {
  return [socket, sends_first](const std::string& ours) {
    if (sends_first) socket->send(ours);
    std::optional<std::string> theirs = socket->receive();
    if (!theirs) fail(Fault::peer_died, "the other group has failed while connecting");
    if (!sends_first) socket->send(ours);
    return std::move(*theirs);
  };
}

std::vector<Endpoint> endpoints_of_port(const std::vector<std::string_view>& parts,
                                        const Identity& identity) {
  if (parts[2] == own_network()) return {unix_socket_of(identity)};
  std::vector<Endpoint> endpoints = tcp::endpoints_of(parts.size() > 3 ? parts[3] : "");
  if (endpoints.empty()) fail(Fault::system, "the port takes calls only from its own host");
  if (const int port = endpoints.front().port; port < 1 || port > 65535) {
    fail(Fault::invalid_argument, "the port's name is damaged: it has no TCP port from 1 to 65535");
  }
  return endpoints;
}

// The program's socket must keep its flags, so the service thread cannot watch it.
void read_exactly(Runtime& runtime, int socket, std::span<char> bytes) {
  while (!bytes.empty()) {
    if (pollfd request{socket, POLLIN, 0}; ::poll(&request, 1, 0) <= 0) {
      runtime.world().engine().await_progress(Clock::now() + Milliseconds(1));
      continue;
    }
    const std::size_t count = os::read_some(socket, bytes.data(), bytes.size());
    if (count == 0) fail(Fault::system, "the other end has closed the socket");
    bytes = bytes.subspan(count);
  }
}

}  // namespace

Port::Port(Runtime& runtime, Reach reach, Shortage shortage)
    : runtime_(runtime), events_(std::make_shared<Inbox<Event>>(runtime)) {
  const std::string key = secret_to_text(random_secret()).substr(0, kKeyDigits);
  const Identity identity = identity_for_port(runtime, key);
  const auto open = [&](AuthenticatedListener& listener) {
    constexpr Rank kCallersAtOnce = 64;  // any more are dropped, and call again
    listener.open(identity, kCallersAtOnce,
                  {[](Rank) { return handshake::Answer::admitted; },
                   [events = events_](Rank, auto connection) {
                     events->push(control::Socket(std::move(connection)));
                   }},
                  shortage);
  };
  name_ = fmt::format("{}/{}/{}", kPortPrefix, key, own_network());
  unix_listener_ =
      std::make_unique<AuthenticatedListener>(runtime.service(), unix_socket_of(identity));
  open(*unix_listener_);
  if (reach == Reach::this_host) return;
  tcp::ListeningPoint point =
      tcp::listen(runtime.service(), runtime.settings(), tcp::Loopback::may_reach_some, {});
  tcp_listener_ = std::move(point.listener);
  open(*tcp_listener_);
  name_ += '/' + point.address;
  while (name_.size() > kLongestPortName) name_.erase(name_.rfind(','));
}

Swap Port::accept(const Communicator& group) {
  while (true) {
    Event event = events_->pop(&group);
    if (const auto* problem = std::get_if<std::string>(&event))
      throw Error(Fault::system, *problem);
    const auto caller = std::make_shared<LeaderSocket>(runtime_, group,
                                                       std::get<control::Socket>(std::move(event)));
    caller->send({});
    if (caller->receive()) return swap_over(caller, /*sends_first=*/false);
  }
}

std::function<void(const std::string&)> Port::interrupter() const {
  return [weak = std::weak_ptr(events_)](const std::string& problem) {
    if (const auto events = weak.lock()) events->push(problem);
  };
}

Swap call_port(Runtime& runtime, const Communicator& group, std::string_view name,
               Clock::time_point deadline) {
  const std::vector<std::string_view> parts = split(name, "/ \r\n");
  if (parts.size() < 3 || parts[0] != kPortPrefix || parts[1].size() != kKeyDigits) {
    fail(Fault::invalid_argument, "'{}' is not a name from MPI_Open_port", name.substr(0, 40));
  }
  const Identity identity = identity_for_port(runtime, parts[1]);
  const auto dialled = std::make_shared<Inbox<DialResult>>(runtime);
  dial(runtime.service(), {endpoints_of_port(parts, identity), identity},
       [dialled](DialResult result) { dialled->push(std::move(result)); });
  std::optional<DialResult> result = dialled->pop(&group, deadline);
  if (!result) fail(Fault::deadline, "the port did not answer in time");
  if (!result->connection) {
    fail(Fault::system, "the port is closed or cannot be reached ({})", result->detail);
  }
  const auto owner = std::make_shared<LeaderSocket>(runtime, group,
                                                    control::Socket(std::move(result->connection)));
  if (!owner->receive(deadline)) {
    if (owner->ended()) fail(Fault::system, "the port was closed before it accepted");
    fail(Fault::deadline, "the port did not accept in time; see the setting connect.timeout");
  }
  owner->send({});
  return swap_over(owner, /*sends_first=*/true);
}

// Each opens a port and tells the other. The one with the lower name accepts.
Swap call_through_socket(Runtime& runtime, const Communicator& self, int socket) {
  Port port(runtime, Port::Reach::any_host);
  std::string ours = port.name();
  ours.resize(kLongestPortName, ' ');
  if (const int error = os::send_all(socket, ours)) {
    fail(Fault::invalid_argument, "cannot write to descriptor {}: {}", socket,
         std::generic_category().message(error));
  }
  std::string theirs(ours.size(), ' ');
  read_exactly(runtime, socket, theirs);
  if (!theirs.starts_with(kPortPrefix)) {
    fail(Fault::protocol, "the other end of the socket has not called MPI_Comm_join");
  }
  return ours < theirs ? port.accept(self) : call_port(runtime, self, theirs, kNever);
}

}  // namespace minimpi::dynamic
