#include "runtime/transport/tcp/help_calls.hpp"

#include <array>
#include <asio/io_context.hpp>
#include <asio/ip/udp.hpp>

#include "runtime/net/secret.hpp"
#include "runtime/os/descriptor.hpp"

namespace minimpi::tcp {
namespace {

using Udp = asio::ip::udp;

struct HelpDatagram {
  std::uint64_t token;
  std::uint64_t needed;
};

// `ask` is getsockname or getpeername.
Udp::endpoint end_of(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  Udp::endpoint end;
  auto size = static_cast<socklen_t>(end.capacity());
  os::checked(ask(socket, end.data(), &size), "read a socket's address");
  return end;
}

}  // namespace

class HelpCalls::Port : public std::enable_shared_from_this<Port> {
 public:
  Port(asio::io_context& context, Udp::endpoint where, Presence& presence)
      : socket_(context), presence_(presence) {
    // Asio's own open would leave the socket open across exec.
    os::Descriptor socket(os::checked(
        ::socket(where.protocol().family(), SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
    socket_.assign(where.protocol(), socket.get());
    descriptor_ = socket.release();
    where.port(0);
    socket_.bind(where);
    address_.port = socket_.local_endpoint().port();
    fill_randomly({reinterpret_cast<unsigned char*>(&address_.token), sizeof address_.token});
  }

  const Address& address() const { return address_; }

  // These two run on the service thread, which alone may use Asio's object.
  void listen() {
    const auto on_datagram = [self = shared_from_this()](std::error_code error, std::size_t size) {
      if (!self->socket_.is_open()) return;
      if (!error && size == sizeof(HelpDatagram) && self->received_.token == self->address_.token) {
        self->presence_.call_helper_when_needed(self->received_.needed & kAnyWork);
      }
      self->listen();
    };
    socket_.async_receive(asio::buffer(&received_, sizeof received_), on_datagram);
  }
  void close() { socket_.close(); }

  void send(const HelpDatagram& datagram, const Udp::endpoint& to) const {
    ::sendto(descriptor_, &datagram, sizeof datagram, MSG_DONTWAIT, to.data(), to.size());
  }

 private:
  Udp::socket socket_;
  int descriptor_;
  Presence& presence_;
  Address address_;
  HelpDatagram received_{};
};

class HelpCalls::UdpRoute final : public Route {
 public:
  UdpRoute(const Port& port, Udp::endpoint peer) : port_(port), peer_(std::move(peer)) {}

  Address own_address() const override { return port_.address(); }
  void call(const Address& theirs, Work needed) override {
    peer_.port(theirs.port);
    port_.send({theirs.token, needed}, peer_);
  }

 private:
  const Port& port_;
  Udp::endpoint peer_;
};

struct HelpCalls::Timers {
  std::array<std::atomic<bool>, 2> running{};  // by whether there are unsent bytes
  bool closed = false;
};

HelpCalls::HelpCalls(ServiceThread& service, Presence& presence)
    : service_(service), presence_(presence), timers_(std::make_shared<Timers>()) {}

HelpCalls::~HelpCalls() {
  service_.call([&] {
    timers_->closed = true;
    for (const auto& entry : ports_) entry.second->close();
  });
}

std::unique_ptr<HelpCalls::Route> HelpCalls::route_beside(int socket) try {
  const Udp::endpoint own = end_of(socket, ::getsockname);
  const std::string address = own.address().to_string();
  if (!ports_.contains(address)) {
    const auto port = std::make_shared<Port>(service_.context(), own, presence_);
    ports_.emplace(address, port);
    service_.post([port] { port->listen(); });
  }
  return std::make_unique<UdpRoute>(*ports_.at(address), end_of(socket, ::getpeername));
} catch (const std::exception&) {
  return nullptr;
}

void HelpCalls::set_timer(bool has_unsent_bytes) {
  std::atomic<bool>& running = timers_->running[has_unsent_bytes ? 1 : 0];
  if (running) return;
  running = true;
  const std::chrono::milliseconds delay(has_unsent_bytes ? 5 : 100);
  try {
    service_.after(delay, [timers = timers_, &running, &presence = presence_] {
      running = false;
      if (!timers->closed) presence.call_helper_when_needed(kAnyWork);
    });
  } catch (const std::bad_alloc&) {
    running = false;  // the next call into the library tries again
  }
}

}  // namespace minimpi::tcp
